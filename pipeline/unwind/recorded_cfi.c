#include "pipeline/unwind/recorded_cfi.h"

#include "modules/jit/code_list.h"

/* The recorder forgets its rules sooner, and announces a table again when it next needs it. */
#define LIFETIME_NS (2 * NS_PER_S)
#define MAX_KEPT_BYTES (64 * MIB)
#define MAX_TABLE_BYTES MIB

bool recorded_cfi_use(struct recorded_cfi *cfi, uint64_t start, uint64_t size,
		      const struct eh_frame *table)
{
	const struct code_event code = {
		.address = start, .cfi = { size, table->address, table->bytes, table->size }
	};

	if (table->size > MAX_TABLE_BYTES ||
	    (cfi->used.count && cfi->used.items[cfi->used.count - 1].cfi.bytes == table->bytes))
		return true;
	return vector_push(&cfi->used, code);
}

struct error *recorded_cfi_announce(struct recorded_cfi *cfi, uint32_t pid, uint64_t time_ns,
				    struct stage *stage)
{
	while (cfi->used.count) {
		struct event event = { EVENT_CODE, pid, pid, time_ns,
				       .code = cfi->used.items[--cfi->used.count] };

		TRY(stage_pass(stage, &event));
	}
	return NULL;
}

static void forget_tables(struct recorded_cfi *cfi)
{
	map_for_each(slot, &cfi->lists) {
		code_list_deinit(slot->pointer);
		free(slot->pointer);
	}
	map_deinit(&cfi->lists);
	cfi->size = 0;
}

static struct code_list *list_of(struct recorded_cfi *cfi, uint32_t pid)
{
	OWNED(free) struct code_list *list = map_get(&cfi->lists, pid);

	if (list)
		return TAKE(list);
	list = calloc(1, sizeof(*list));
	return list && map_set(&cfi->lists, pid, list) ? TAKE(list) : NULL;
}

struct error *recorded_cfi_add(struct recorded_cfi *cfi, const struct event *event)
{
	const struct code_cfi *table = &event->code.cfi;
	struct jit_code code = { event->code.address, table->code_size, event->time_ns };
	struct eh_frame copy = { .size = table->size, .address = table->address };
	struct code_list *list;

	if (cfi->size > MAX_KEPT_BYTES)
		forget_tables(cfi);
	TRY_ALLOC(list = list_of(cfi, event->pid));
	TRY_ALLOC(copy.bytes = arena_copy(&list->arena, table->bytes, table->size));
	TRY_ALLOC(code.data = arena_copy(&list->arena, &copy, sizeof(copy)));
	TRY_ALLOC(code_list_add(list, &code));
	cfi->size += sizeof(code) + sizeof(copy) + table->size;
	return NULL;
}

bool recorded_cfi_find(const struct recorded_cfi *cfi, uint32_t pid, uint64_t address,
		       uint64_t time_ns, struct eh_frame *found)
{
	const struct code_list *list = map_get(&cfi->lists, pid);
	const struct jit_code *code = list ? code_list_find(list, address, UINT64_MAX) : NULL;

	if (!code || excess(time_ns, code->time_ns) > LIFETIME_NS)
		return false;
	*found = *(const struct eh_frame *)code->data;
	return true;
}

void recorded_cfi_deinit(struct recorded_cfi *cfi)
{
	forget_tables(cfi);
	vector_deinit(&cfi->used);
}
