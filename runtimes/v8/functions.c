#include "runtimes/v8/functions.h"

#include "bpf/walker_tools.h"

struct heap_reader {
	struct dwprof_thread thread;
	struct v8_heap *heap;
};

#define HEAP_OF(thread) container_of(thread, const struct heap_reader, thread)->heap
#define V8_READ_TYPE(map) v8_heap_type_of_map(HEAP_OF(thread), map)

#include "runtimes/v8/records.bpf.h"

/* V8's FunctionKind is in the low bits of a function's flags. */
#define KIND_MASK 31
#define FIELDS_KIND 24
#define STATIC_FIELDS_KIND 25

static struct error *intern(struct v8_functions *functions, const struct v8_function *key,
			    struct v8_function **found)
{
	const size_t length = strlen(key->name);
	const uint64_t hash =
		hash_pair(hash_bytes(key->name, length),
			  hash_pair((uintptr_t)key->script, map_key(key->start, key->end)));
	struct v8_function *function = map_get(&functions->by_hash, hash);
	struct arena *arena = &functions->scripts.heap->known;

	if (!function || function->script != key->script || function->start != key->start ||
	    function->end != key->end || strcmp(function->name, key->name) != 0) {
		TRY_ALLOC(function = arena_copy(arena, key, sizeof(*key)));
		TRY_ALLOC(function->name = arena_string(arena, key->name, length));
		TRY_ALLOC(map_set(&functions->by_hash, hash, function));
	}
	*found = function;
	return NULL;
}

/* What initialises the fields of a class may bear the class's name, which is the constructor's. */
static const char *name_by_kind(const struct v8_function_record *record)
{
	if ((record->flags & KIND_MASK) == FIELDS_KIND)
		return "<instance_members_initializer>";
	return (record->flags & KIND_MASK) == STATIC_FIELDS_KIND ? "<static_initializer>" : NULL;
}

struct error *v8_functions_find(struct v8_functions *functions, struct v8_capture *capture,
				struct v8_captured_function *captured, struct v8_function **found)
{
	struct v8_function key;

	*found = captured ? captured->known : NULL;
	if (!captured || *found || !captured->record.address)
		return NULL;
	key = (struct v8_function){ NULL, captured->record.start, captured->record.end };
	if (captured->record.script != V8_NO_SCRIPT) {
		struct v8_captured_script *script;

		if (captured->record.script >= capture->scripts.count)
			return NULL;
		script = &capture->scripts.items[captured->record.script];
		if (!script->known)
			TRY(v8_scripts_find(&functions->scripts, script));
		if (!(key.script = script->known))
			return NULL;
	}
	if (!(key.name = name_by_kind(&captured->record)))
		TRY(v8_capture_name(captured->name, &functions->scripts.name, &key.name));
	if (key.name)
		TRY(intern(functions, &key, found));
	captured->known = *found;
	return NULL;
}

static void read_heap(const struct dwprof_thread *thread, __u64 address, void *to, __u32 size)
{
	if (!v8_heap_read(HEAP_OF(thread), address, to, size))
		memset(to, 0, size);
}

struct error *v8_functions_read(struct v8_functions *functions, uint64_t shared,
				struct v8_function **found)
{
	const struct heap_reader reader = { { read_heap }, functions->scripts.heap };
	struct v8_capture *capture = &functions->capture;
	struct v8_walk *walk;

	*found = NULL;
	if (!V8_IS_OBJECT(shared))
		return NULL;
	if (!functions->walk)
		TRY_ALLOC(functions->walk = calloc(1, sizeof(*walk)));
	walk = functions->walk;
	v8_begin_result(walk, &reader.heap->build->layout);
	walk->functions[walk->function_count++] = shared;
	while (!v8_add_next(&reader.thread, walk))
		continue;
	TRY(v8_capture_read(capture, cursor_over(walk->bytes, walk->size)));
	return v8_functions_find(functions, capture, capture->functions.items, found);
}

void v8_functions_deinit(struct v8_functions *functions)
{
	v8_scripts_deinit(&functions->scripts);
	map_deinit(&functions->by_hash);
	v8_capture_deinit(&functions->capture);
	free(functions->walk);
}
