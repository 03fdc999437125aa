/* The struct runtime of LuaJIT 2.1. This file is the place to start reading. */
#include "runtimes/luajit/exits.h"
#include "runtimes/luajit/traces.h"
#include "runtimes/luajit/walker.h"

/* How far above a frame whose caller was not found its C frame is still believed to be. */
#define MAX_OPEN_FRAME (2 * KIB)

struct lua_state {
	struct catalog *catalog;
	struct exits exits;
	struct capture capture;
	struct traces traces;
	uint64_t time_ns;
};

static struct lua_state *new_state(const struct runtime_instance *instance, struct catalog *catalog)
{
	const struct build *build = container_of(instance->build, struct build, common);
	struct lua_state *lua = malloc(sizeof(*lua));

	if (!lua)
		return NULL;
	*lua = (struct lua_state){
		.catalog = catalog,
		.exits = { build, instance->code_address, .capture = &lua->capture },
		.traces = { catalog, &build->built_ins, build->traces_offset,
			    build->arch == ARCH_ARM64 ? sizeof(uint32_t) : 1 },
	};
	return lua;
}

static void free_state(void *state)
{
	struct lua_state *lua = state;

	capture_deinit(&lua->capture);
	traces_deinit(&lua->traces);
	free(lua);
}

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct lua_state *lua = instance->state ?: new_state(instance, sample->catalog);

	TRY_ALLOC(instance->state = lua);
	lua->time_ns = sample->time_ns;
	lua->exits.memory = sample->memory;
	lua->exits.snapshot = sample->snapshot;
	return capture_read(&lua->capture, sample->calls, &lua->exits.build->built_ins,
			    lua->catalog);
}

/* A trace may lie anywhere. It is known by its frame, so find_layout() and expand() decide. */
static bool claims_generated(const void *state, uint64_t address)
{
	return true;
}

static enum hook_answer find_layout(void *state, const struct hook_frame *frame, unsigned attempt,
				    struct frame_layout *layout)
{
	return exits_propose(&((struct lua_state *)state)->exits, frame, attempt, layout);
}

static struct error *add_calls(struct lua_state *lua, const struct call *calls, size_t count,
			       frame_list *frames)
{
	TRY_ALLOC(vector_reserve(frames, frames->count + count));
	for (size_t i = 0; i < count; i++)
		TRY(call_frame(lua->catalog, &calls[i], &frames->items[frames->count++]));
	return NULL;
}

static struct error *find_inlined(struct lua_state *lua, const struct native_frame *native,
				  const struct inlined_calls **inlined)
{
	const struct trace_sample sample = {
		.memory = lua->exits.memory,
		.time_ns = lua->time_ns,
		.global = lua->capture.header.global,
		.prototype = lua->capture.header.trace_prototype,
		.address = native->address - native->frame->is_return,
	};

	return sample.prototype ? traces_find_calls(&lua->traces, &sample, inlined) : NULL;
}

static struct error *expand(void *state, const struct native_frame *native, frame_list *frames)
{
	struct lua_state *lua = state;
	const struct c_frame *c_frame = capture_c_frame_from(&lua->capture, native->stack_start);
	bool is_generated = native->frame->kind == FRAME_JIT;
	const struct inlined_calls *inlined = NULL;
	const struct call *calls;

	if (!c_frame || !c_frame->call_count ||
	    c_frame->address >= (native->stack_end ?: native->stack_start + MAX_OPEN_FRAME) ||
	    (is_generated && !native->stack_end))
		return NULL;
	calls = &lua->capture.calls.items[c_frame->first_call];
	if (is_generated && c_frame == lua->capture.c_frames.items)
		TRY(find_inlined(lua, native, &inlined));
	if (!inlined)
		return add_calls(lua, calls, c_frame->call_count, frames);
	TRY(add_calls(lua, inlined->calls.items, inlined->calls.count, frames));
	return add_calls(lua, calls + 1, c_frame->call_count - 1, frames);
}

_Static_assert(LUAJIT_LANGUAGE == LANGUAGE_LUA, "the walker has its language's number");

const struct runtime luajit_runtime = {
	.language = LANGUAGE_LUA,
	.recognise = build_recognise,
	.free_build = build_free,
	.begin = begin,
	.free_state = free_state,
	.claims_generated = claims_generated,
	.find_layout = find_layout,
	.defers_rules = true,
	.expand = expand,
};
