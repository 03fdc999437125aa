#include "runtimes/hotspot/stubs.h"

#include "core/text.h"

#define STUB_MODULE "[jvm]"

/* There are about 300 of each. */
#define MAX_CODELETS 2048
#define MAX_ROUTINES 2048

/* Routines are generated as the VM and its compilers start, so the list seldom grows. */
#define ROUTINES_PAUSE_NS (100 * NS_PER_MS)

/* A StubCodeDesc, which the tables do not describe. A new one is put at the head of the list. */
struct stub_code_desc {
	uint64_t next, group, name, start, end;
};

void hotspot_stubs_deinit(struct hotspot_stubs *stubs)
{
	vector_deinit(&stubs->codelets);
	vector_deinit(&stubs->routines);
}

static enum hotspot_codelet_kind codelet_kind(const char *description)
{
	if (text_starts_with(description, "method entry"))
		return CODELET_ENTRY;
	if (text_starts_with(description, "deoptimization entry"))
		return CODELET_DEOPT;
	if (strstr(description, "invoke") || text_starts_with(description, "return entry"))
		return CODELET_CALL;
	return CODELET_OTHER;
}

static void read_codelets(struct hotspot_stubs *stubs)
{
	struct hotspot_vm *vm = stubs->vm;
	struct hotspot_object object;
	uint64_t address, end;

	stubs->has_read_codelets = true;
	if (!hotspot_vm_read_object(vm, hotspot_vm_read_field(vm, 0, FIELD_INTERPRETER), TYPE_QUEUE,
				    &object))
		return;
	address = hotspot_field(&object, FIELD_QUEUE_BUFFER);
	end = address + hotspot_field(&object, FIELD_QUEUE_END);
	while (address < end && stubs->codelets.count < MAX_CODELETS && !vm->lacks_memory &&
	       hotspot_vm_read_object(vm, address, TYPE_CODELET, &object) &&
	       hotspot_field(&object, FIELD_CODELET_SIZE) > 0) {
		struct hotspot_codelet codelet = { address };
		char description[HOTSPOT_STUB_NAME_SIZE];

		runtime_memory_read_string(vm->sample.memory,
					   hotspot_field(&object, FIELD_CODELET_DESCRIPTION),
					   description, sizeof(description));
		codelet.kind = codelet_kind(description);
		vm->lacks_memory |= !vector_push(&stubs->codelets, codelet);
		address += hotspot_field(&object, FIELD_CODELET_SIZE);
	}
}

enum hotspot_codelet_kind hotspot_stubs_find_codelet(struct hotspot_stubs *stubs, uint64_t address)
{
	size_t rank;

	if (!stubs->has_read_codelets)
		read_codelets(stubs);
	rank = vector_rank(&stubs->codelets, address);
	return rank ? stubs->codelets.items[rank - 1].kind : CODELET_OTHER;
}

/* The newest has no end while it is being generated, and is then left for the next reading. */
static void read_new_routines(struct hotspot_stubs *stubs)
{
	struct hotspot_vm *vm = stubs->vm;
	const uint64_t known = stubs->newest_routine;
	struct stub_code_desc desc;
	uint64_t address;

	stubs->next_reading_ns = vm->sample.time_ns + ROUTINES_PAUSE_NS;
	if (!vm->build->stub_list ||
	    !hotspot_vm_read(vm, vm->bias + vm->build->stub_list, &address, sizeof(address)))
		return;
	for (size_t count = stubs->routines.count;
	     address && address != known && count < MAX_ROUTINES &&
	     hotspot_vm_read(vm, address, &desc, sizeof(desc));
	     address = desc.next, count++) {
		const struct hotspot_routine routine = { desc.start, desc.end, desc.name };

		if (desc.end <= desc.start)
			continue;
		if (stubs->newest_routine == known)
			stubs->newest_routine = address;
		vm->lacks_memory |= !vector_push(&stubs->routines, routine);
	}
	vector_sort(&stubs->routines, vector_compare_keys);
}

static struct hotspot_routine *find_routine(struct hotspot_stubs *stubs, uint64_t address)
{
	size_t rank = vector_rank(&stubs->routines, address);

	return rank && address < stubs->routines.items[rank - 1].end
		       ? &stubs->routines.items[rank - 1]
		       : NULL;
}

/* A symbol without a start keeps the name stage from looking in a perf map. */
static struct frame *make_frame(struct catalog *catalog, const char *name, uint64_t address)
{
	const bool dispatches = strcmp(name, HOTSPOT_CALL_STUB_NAME) == 0 ||
				strcmp(name, HOTSPOT_INTERPRETER_NAME) == 0;
	const struct module *module = catalog_module(catalog, STUB_MODULE, NULL);
	struct symbol *symbol =
		module ? catalog_symbol(catalog, module, name, SYMBOL_NO_START) : NULL;
	struct frame key = { module, address, FRAME_JIT,
			     .variant = hash_bytes(name, strlen(name)) };
	struct frame *frame = NULL;

	while (symbol && (frame = catalog_frame(catalog, &key)) && frame->symbol &&
	       frame->symbol != symbol)
		key.variant++;
	if (frame) {
		frame->symbol = symbol;
		frame->machinery = dispatches ? MACHINERY_DISPATCH : MACHINERY_SERVICE;
	}
	return frame;
}

struct frame *hotspot_stubs_frame(struct hotspot_stubs *stubs, const struct hotspot_blob *blob,
				  uint64_t address)
{
	const struct runtime_sample *sample = &stubs->vm->sample;
	struct hotspot_routine *routine = find_routine(stubs, address);
	char name[HOTSPOT_STUB_NAME_SIZE];

	if (!routine && sample->time_ns >= stubs->next_reading_ns) {
		read_new_routines(stubs);
		routine = find_routine(stubs, address);
	}
	if (routine && !routine->frame &&
	    runtime_memory_read_string(sample->memory, routine->name_address, name, sizeof(name)))
		routine->frame = make_frame(sample->catalog, name, routine->start);
	if (routine && routine->frame)
		return routine->frame;
	return make_frame(sample->catalog, blob->name, blob->start);
}

struct frame *hotspot_stubs_named_frame(struct hotspot_stubs *stubs, const char *name,
					uint64_t address)
{
	return make_frame(stubs->vm->sample.catalog, name, address);
}
