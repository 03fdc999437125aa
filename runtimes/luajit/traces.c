/* The structs are from lj_jit.h, and lj_snap.c shows how a snapshot is read. */
#include "runtimes/luajit/traces.h"

#include "core/clock.h"
#include "runtimes/luajit/walker.h"

/* After a flush, new traces take the addresses of old ones. */
#define LIFETIME_NS NS_PER_S
/* Listings take at most this part of a CPU. */
#define COST_FACTOR 50

#define MAX_TRACES 65536
#define MAX_VMS 1024
#define MAX_BYTECODE_BYTES (256 * KIB)

#define SLOT_COUNT 256
#define BASE_SLOT 2	      /* the function of the trace's own frame is in slot 0 */
#define FIRST_VARIABLE 0x8000 /* references below it are to constants */

struct luajit_trace_table {
	uint64_t items;
	uint32_t first_free, size;
};

struct luajit_trace {
	uint64_t next;
	uint8_t marked, type;
	uint16_t snapshot_count;
	uint32_t instruction_count;
	uint64_t unused, gc_list, instructions;
	uint32_t lowest_constant, entry_count;
	uint64_t snapshots, entries, start_prototype, start_pc;
	uint32_t start_instruction, code_size;
	uint64_t code;
};

struct luajit_snapshot {
	uint32_t first_entry;
	uint16_t first_instruction, code_offset;
	uint8_t slot_count, top_slot, entry_count, exit_count;
};

struct luajit_snapshot_entry {
	uint16_t reference;
	uint8_t flags, slot;
};

struct snapshot_calls {
	uint64_t code_offset;
	struct luajit_snapshot snapshot;
	bool has_been_read;
	struct inlined_calls inlined;
};

struct trace {
	uint64_t code;
	struct luajit_trace object;
	VECTOR(struct snapshot_calls) snapshots; /* read on first use */
};

/* The traces of one global state. */
struct vm {
	uint64_t listed_ns, next_listing_ns;
	VECTOR(struct trace) traces; /* by the address of their code */
};

/* A snapshot being read. */
struct reading {
	struct runtime_memory *memory;
	struct catalog *catalog;
	const struct built_ins *built_ins;
	const struct luajit_trace *trace;
	uint16_t references[SLOT_COUNT];
	struct inlined_calls *inlined;
};

static void clear_vm(struct vm *vm)
{
	vector_for_each(trace, &vm->traces) {
		vector_for_each(snapshot, &trace->snapshots)
			vector_deinit(&snapshot->inlined.calls);
		vector_deinit(&trace->snapshots);
	}
	vector_deinit(&vm->traces);
}

/* What is known of a process that has ended stays, for its last samples. */
static struct error *list_traces(struct vm *vm, const struct trace_sample *sample,
				 uint64_t table_address)
{
	struct runtime_memory *memory = sample->memory;
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	OWNED(free) uint64_t *items = NULL;
	struct luajit_trace_table table;

	vm->next_listing_ns = clock_ns(CLOCK_MONOTONIC);
	if (!runtime_memory_read(memory, table_address, &table, sizeof(table)) ||
	    table.size > MAX_TRACES)
		return NULL;
	items = calloc(table.size + 1, sizeof(*items));
	TRY_ALLOC(items);
	if (!runtime_memory_read(memory, table.items, items, table.size * sizeof(*items)))
		return NULL;
	clear_vm(vm);
	vm->listed_ns = sample->time_ns;
	for (uint32_t i = 0; i < table.size; i++) {
		struct luajit_trace object;

		if (items[i] && runtime_memory_read(memory, items[i], &object, sizeof(object)) &&
		    object.type == LUAJIT_TRACE)
			TRY_ALLOC(vector_push(&vm->traces, (struct trace){ object.code, object }));
	}
	vector_sort(&vm->traces, vector_compare_keys);
	vm->next_listing_ns += COST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	return NULL;
}

static struct trace *trace_at(const struct vm *vm, uint64_t address)
{
	size_t rank = vector_rank(&vm->traces, address);
	struct trace *trace = rank ? &vm->traces.items[rank - 1] : NULL;

	return trace && address - trace->code < trace->object.code_size ? trace : NULL;
}

static struct error *list_snapshots(struct trace *trace, struct runtime_memory *memory)
{
	size_t count = trace->object.snapshot_count;
	OWNED(free) struct luajit_snapshot *snapshots = calloc(count + 1, sizeof(*snapshots));

	TRY_ALLOC(snapshots);
	if (!runtime_memory_read(memory, trace->object.snapshots, snapshots,
				 count * sizeof(*snapshots)))
		return NULL;
	for (size_t i = 0; i < count; i++)
		TRY_ALLOC(vector_push(
			&trace->snapshots,
			(struct snapshot_calls){ snapshots[i].code_offset, snapshots[i] }));
	return NULL;
}

static bool owns(const struct luajit_prototype *prototype, uint64_t address, uint64_t pc)
{
	uint64_t code = address + sizeof(*prototype);
	uint64_t end = code + prototype->instruction_count * sizeof(uint32_t);

	return prototype->type == LUAJIT_PROTOTYPE && pc >= code && pc < end &&
	       prototype->constants >= end && prototype->constants <= address + prototype->size;
}

/* A closure need not be a constant of the trace, but a prototype lies just before its bytecode. */
static uint64_t find_prototype(struct runtime_memory *memory, uint64_t pc,
			       struct luajit_prototype *prototype)
{
	uint64_t end = pc & ~(LUAJIT_SLOT_SIZE - 1);
	uint8_t bytes[4 * KIB + sizeof(*prototype)];

	while (pc - end < MAX_BYTECODE_BYTES) {
		uint64_t start = (end - sizeof(*prototype)) & ~(uint64_t)(4 * KIB - 1);

		if (!runtime_memory_read(memory, start, bytes, end - start))
			break;
		for (; end - start >= sizeof(*prototype); end -= LUAJIT_SLOT_SIZE) {
			uint64_t address = end - sizeof(*prototype);

			memcpy(prototype, bytes + (address - start), sizeof(*prototype));
			if (owns(prototype, address, pc))
				return address;
		}
	}
	return 0;
}

static uint32_t line_of(struct runtime_memory *memory, const struct luajit_prototype *prototype,
			uint64_t index)
{
	uint32_t size = luajit_line_size(prototype->line_count), offset = 0;

	if (!prototype->lines ||
	    (index &&
	     !runtime_memory_read(memory, prototype->lines + (index - 1) * size, &offset, size)))
		return 0;
	return prototype->first_line + offset;
}

/* Adds the function that has the instruction at @pc, and gives its prototype; or 0. */
static struct error *add_lua_call(struct reading *reading, uint64_t pc, uint64_t *address)
{
	struct luajit_prototype prototype;
	struct luajit_string string;
	char name[LUAJIT_MAX_PATH];
	struct call call;
	size_t size;

	*address = find_prototype(reading->memory, pc, &prototype);
	if (!*address ||
	    !runtime_memory_read(reading->memory, prototype.chunk_name, &string, sizeof(string)) ||
	    string.type != LUAJIT_STRING ||
	    !runtime_memory_read(reading->memory, prototype.chunk_name + sizeof(string), name,
				 size = MIN(string.length, sizeof(name)))) {
		*address = 0;
		return NULL;
	}
	call = (struct call){
		.chunk = call_chunk(reading->catalog, name, size),
		.first_line = prototype.first_line,
		.line = line_of(reading->memory, &prototype,
				(pc - *address - sizeof(prototype)) / sizeof(uint32_t)),
	};
	TRY_ALLOC(call.chunk && vector_push(&reading->inlined->calls, call));
	return NULL;
}

/* The 64 bits of a constant follow its instruction. Gives 0 if the slot has none. */
static uint64_t constant_in(const struct reading *reading, uint64_t slot)
{
	uint64_t reference = slot < SLOT_COUNT ? reading->references[slot] : 0, value;

	if (!reference || reference >= FIRST_VARIABLE ||
	    !runtime_memory_read(reading->memory,
				 reading->trace->instructions + (reference + 1) * sizeof(value),
				 &value, sizeof(value)))
		return 0;
	return value;
}

static struct error *add_built_in(struct reading *reading, uint64_t base)
{
	struct luajit_function function;

	if (runtime_memory_read(reading->memory, constant_in(reading, base - 2), &function,
				sizeof(function)) &&
	    function.type == LUAJIT_FUNCTION && function.id > LUAJIT_C_FUNCTION)
		TRY_ALLOC(vector_push(
			&reading->inlined->calls,
			(struct call){ .name = reading->built_ins->names[function.id] }));
	return NULL;
}

/* Moves *@base to the caller's frame, and gives the instruction that it is at, or 0. */
static uint64_t follow_link(const struct reading *reading, uint64_t *base)
{
	uint64_t link = constant_in(reading, *base - 1), distance = link & ~LUAJIT_LINK_MASK,
		 pc = 0;
	uint32_t instruction;

	if (luajit_link_is_pc(link)) {
		pc = link - sizeof(instruction);
		distance =
			runtime_memory_read(reading->memory, pc, &instruction, sizeof(instruction))
				? luajit_call_distance(instruction)
				: 0;
	} else if ((link & LUAJIT_LINK_MASK) == LUAJIT_LINK_CONTINUATION) {
		pc = constant_in(reading, *base - 3) - sizeof(instruction);
	}
	*base = distance && distance < *base * LUAJIT_SLOT_SIZE
			? *base - distance / LUAJIT_SLOT_SIZE
			: 0;
	return pc;
}

/* Leaves no calls unless the frames lead down to the trace's own. */
static struct error *read_frames(struct reading *reading, uint64_t pc, uint64_t base)
{
	uint64_t prototype = 0;

	while (base >= BASE_SLOT) {
		prototype = 0;
		if (pc)
			TRY(add_lua_call(reading, pc, &prototype));
		if (!prototype)
			TRY(add_built_in(reading, base));
		else if (reading->inlined->calls.count == 1)
			reading->inlined->top_prototype = prototype;
		if (base == BASE_SLOT)
			break;
		pc = follow_link(reading, &base);
	}
	reading->inlined->base_prototype = prototype;
	if (base != BASE_SLOT)
		reading->inlined->calls.count = 0;
	return NULL;
}

/* After a snapshot's entries come its bytecode address and, in the low byte, its base. */
static struct error *read_snapshot(struct reading *reading, const struct luajit_snapshot *snapshot)
{
	struct luajit_snapshot_entry entries[SLOT_COUNT + 2];
	uint64_t position;

	if (!runtime_memory_read(reading->memory,
				 reading->trace->entries + snapshot->first_entry * sizeof(*entries),
				 entries,
				 snapshot->entry_count * sizeof(*entries) + sizeof(position)))
		return NULL;
	for (unsigned i = 0; i < snapshot->entry_count; i++)
		reading->references[entries[i].slot] = entries[i].reference;
	memcpy(&position, &entries[snapshot->entry_count], sizeof(position));
	reading->inlined->has_tail_called = reading->references[0];
	return read_frames(reading, position >> 8, BASE_SLOT + (uint8_t)position);
}

static struct error *find_trace(struct traces *traces, const struct trace_sample *sample,
				struct trace **trace)
{
	struct vm *vm = map_get(&traces->vms, sample->global);

	if (!vm) {
		OWNED(free) struct vm *added = calloc(1, sizeof(*added));

		if (traces->vms.count >= MAX_VMS)
			traces_deinit(traces);
		TRY_ALLOC(added && map_set(&traces->vms, sample->global, added));
		vm = TAKE(added);
	}
	/* In a recording, a listing that the recorder put off fails for lack of its reads. */
	if ((!sample->memory->is_live || sample->time_ns >= vm->next_listing_ns) &&
	    (sample->time_ns >= vm->listed_ns + LIFETIME_NS || !trace_at(vm, sample->address)))
		TRY(list_traces(vm, sample, sample->global + traces->table_offset));
	*trace = trace_at(vm, sample->address);
	return NULL;
}

/*
 * After its last snapshot a trace puts its inlined calls on the Lua stack, and moves its base to
 * the innermost. In a recursion the function at the base does not tell whether that has happened.
 */
static bool may_have_moved_base(const struct trace *trace, const struct snapshot_calls *found,
				uint64_t prototype)
{
	return found == &trace->snapshots.items[trace->snapshots.count - 1] &&
	       found->inlined.calls.count > 1 && found->inlined.top_prototype == prototype;
}

struct error *traces_find_calls(struct traces *traces, const struct trace_sample *sample,
				const struct inlined_calls **calls)
{
	struct snapshot_calls *found;
	struct trace *trace = NULL;
	size_t rank;

	*calls = NULL;
	if (traces->table_offset)
		TRY(find_trace(traces, sample, &trace));
	if (!trace)
		return NULL;
	if (!trace->snapshots.count)
		TRY(list_snapshots(trace, sample->memory));
	rank = vector_rank(&trace->snapshots, (sample->address - trace->code) / traces->code_unit);
	if (!rank)
		return NULL;
	found = &trace->snapshots.items[rank - 1];
	if (!found->has_been_read) {
		struct reading reading = { sample->memory, traces->catalog, traces->built_ins,
					   &trace->object, .inlined = &found->inlined };

		found->has_been_read = true;
		TRY(read_snapshot(&reading, &found->snapshot));
	}
	if (found->inlined.calls.count && !may_have_moved_base(trace, found, sample->prototype) &&
	    (found->inlined.has_tail_called || found->inlined.base_prototype == sample->prototype))
		*calls = &found->inlined;
	return NULL;
}

void traces_deinit(struct traces *traces)
{
	map_for_each(slot, &traces->vms) {
		clear_vm(slot->pointer);
		free(slot->pointer);
	}
	map_deinit(&traces->vms);
}
