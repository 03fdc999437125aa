/*
 * libunwind's remote unwinder at its best: an address space for each space, with its cache on and
 * large, and each module already in memory.
 */
#include <errno.h>
#include <libunwind.h>

#include "bench/unwind/contender.h"
#include "core/map.h"

/* The most that unw_set_cache_size() gives. */
#define CACHED_RULES (1 << 15)

/* The .eh_frame_hdr that every linker writes: after four bytes of encodings, all is 32-bit. */
struct frame_index {
	uint8_t encodings[4];
	int32_t frames;
	uint32_t count;
	struct {
		int32_t start, entry;
	} table[];
};

/* libunwind exports this for its own ptrace and core-file layers, but in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
				       unw_proc_info_t *, int, void *);

struct loaded_module {
	uint64_t start; /* first, for vector_rank() */
	uint64_t size;
	const uint8_t *bytes; /* laid out as the loader would */
	uint64_t index;	      /* the address of .eh_frame_hdr, or 0 */
};

struct session {
	unw_addr_space_t address_space;
	VECTOR(struct loaded_module) modules;
	const struct snapshot *snapshot; /* the one being unwound */
};

struct sessions {
	struct map by_space;
	struct map bytes_by_module;
};

static const struct loaded_module *find_module(const struct session *session, uint64_t address)
{
	size_t rank = vector_rank(&session->modules, address);
	const struct loaded_module *module = rank ? &session->modules.items[rank - 1] : NULL;

	return module && address - module->start < module->size ? module : NULL;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *procedure,
			  int need_rules, void *session)
{
	const struct loaded_module *module = find_module(session, address);
	unw_dyn_info_t table = { .format = UNW_INFO_FORMAT_REMOTE_TABLE };
	const struct frame_index *index;

	if (!module || !module->index)
		return -UNW_ENOINFO;
	index = (const void *)(module->bytes + (module->index - module->start));
	table.start_ip = module->start;
	table.end_ip = module->start + module->size;
	table.u.rti.segbase = module->index;
	table.u.rti.table_data = module->index + sizeof(*index);
	table.u.rti.table_len = index->count * sizeof(index->table[0]) / sizeof(unw_word_t);
	return UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, procedure, need_rules,
						  session);
}

static void put_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *session)
{
}

static int find_no_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *session)
{
	return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		       void *argument)
{
	const struct session *session = argument;
	const struct loaded_module *module;

	if (snapshot_read(session->snapshot, address, sizeof(*value), value) == SNAPSHOT_READ)
		return 0;
	module = find_module(session, address);
	if (!module)
		return -UNW_EINVAL;
	memcpy(value, module->bytes + (address - module->start), sizeof(*value));
	return 0;
}

/* libunwind numbers x86-64's registers as DWARF does. */
static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
			 void *argument)
{
	const struct session *session = argument;

	if (number > X86_64_RIP)
		return -UNW_EBADREG;
	*value = session->snapshot->registers[number];
	return 0;
}

static struct error *add_module(struct sessions *sessions, struct session *session,
				struct store *store, const struct mapping *mapping)
{
	OWNED(image_release) struct image *image = NULL;
	struct loaded_module module = { 0 };
	uint64_t first = UINT64_MAX, end = 0, bias;
	uint8_t *bytes = map_get(&sessions->bytes_by_module, mapping->module->id);
	GElf_Phdr index;

	TRY(store_find(store, mapping->module, &image));
	if (!image || !image->segments.count)
		return NULL;
	vector_for_each(segment, &image->segments) {
		first = MIN(first, segment->address);
		end = MAX(end, segment->address + segment->size);
	}
	if (!bytes) {
		OWNED(free) uint8_t *loaded = calloc(1, end - first + sizeof(unw_word_t));

		TRY_ALLOC(loaded);
		vector_for_each(segment, &image->segments)
			image_read(image, segment->address, loaded + (segment->address - first),
				   segment->size);
		TRY_ALLOC(map_set(&sessions->bytes_by_module, mapping->module->id, loaded));
		bytes = TAKE(loaded);
	}
	bias = corpus_load_bias(mapping, image);
	module = (struct loaded_module){ first + bias, end - first, bytes };
	if (image_program_header(image, PT_GNU_EH_FRAME, &index))
		module.index = index.p_vaddr + bias;
	TRY_ALLOC(vector_push(&session->modules, module));
	return NULL;
}

static void session_free(struct session *session)
{
	if (session->address_space)
		unw_destroy_addr_space(session->address_space);
	vector_deinit(&session->modules);
	free(session);
}

DEFINE_OWNED(struct session, session_free)

static struct error *add_session(struct sessions *sessions, struct store *store,
				 const struct space *space)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = put_procedure,
		.get_dyn_info_list_addr = find_no_dynamic_list,
		.access_mem = read_memory,
		.access_reg = read_register,
	};
	OWNED(session_free) struct session *session = calloc(1, sizeof(*session));

	TRY_ALLOC(session);
	session->address_space = unw_create_addr_space(&accessors, 0);
	TRY_ALLOC(session->address_space);
	unw_set_caching_policy(session->address_space, UNW_CACHE_GLOBAL);
	unw_set_cache_size(session->address_space, CACHED_RULES, 0);
	space_for_each(mapping, space) {
		if (mapping->kind == FRAME_USER && !find_module(session, mapping->start))
			TRY(add_module(sessions, session, store, mapping));
	}
	TRY_ALLOC(map_set(&sessions->by_space, (uintptr_t)space, session));
	session = NULL;
	return NULL;
}

static struct error *open_sessions(struct corpus *corpus, void **state)
{
	struct sessions *sessions = *state = calloc(1, sizeof(*sessions));

	TRY_ALLOC(sessions);
	vector_for_each(capture, &corpus->captures) {
		if (capture->snapshot.arch != ARCH_X86_64 || capture->snapshot.arch != ARCH_HOST)
			return error_new(ENOTSUP, "libunwind is raced on x86-64 only");
		if (!map_get(&sessions->by_space, (uintptr_t)capture->space))
			TRY(add_session(sessions, corpus->store, capture->space));
	}
	return NULL;
}

static struct error *unwind(void *state, const struct capture *capture, struct trace *trace)
{
	struct sessions *sessions = state;
	struct session *session = map_get(&sessions->by_space, (uintptr_t)capture->space);
	unw_cursor_t cursor;

	session->snapshot = &capture->snapshot;
	trace->depth = 0;
	if (unw_init_remote(&cursor, session->address_space, session) != 0)
		return NULL;
	do
		unw_get_reg(&cursor, UNW_REG_IP, &trace->addresses[trace->depth++]);
	while (trace->depth < ARRAY_SIZE(trace->addresses) && unw_step(&cursor) > 0);
	return NULL;
}

static void close_sessions(void *state)
{
	struct sessions *sessions = state;

	map_for_each(slot, &sessions->by_space)
		session_free(slot->pointer);
	map_for_each(slot, &sessions->bytes_by_module)
		free(slot->pointer);
	map_deinit(&sessions->by_space);
	map_deinit(&sessions->bytes_by_module);
	free(sessions);
}

const struct contender libunwind_contender = { "libunwind", open_sessions, unwind, close_sessions };
