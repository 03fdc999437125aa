#include "runtimes/luajit/luajit.h"

#include "runtimes/luajit/exits.h"
#include "runtimes/luajit/traces.h"

/* How far above a frame whose caller was not found its C frame is still believed to be. */
#define MAX_OPEN_FRAME (2 * KIB)

struct lua_reader {
	struct reader reader;
	struct catalog *catalog;
	struct exits exits;
	struct capture capture;
	struct traces traces;
	uint64_t time_ns;
};

static struct lua_reader *lua_of(struct reader *reader)
{
	return container_of(reader, struct lua_reader, reader);
}

static enum hook_answer leave(struct unwind_hook *hook, const struct hook_frame *frame,
			      unsigned attempt, struct frame_layout *layout)
{
	return exits_propose(&container_of(hook, struct lua_reader, reader.hook)->exits, frame,
			     attempt, layout);
}

static struct reader *new_reader(const struct interpreter *interpreter, uint64_t code_address,
				 struct catalog *catalog)
{
	const struct build *build = container_of(interpreter, struct build, interpreter);
	struct lua_reader *lua = malloc(sizeof(*lua));

	if (!lua)
		return NULL;
	*lua = (struct lua_reader){
		.reader.hook.leave = leave,
		.catalog = catalog,
		.exits = { .build = build, .code_address = code_address, .capture = &lua->capture },
		.traces = { catalog, &build->built_ins, build->traces_offset,
			    build->arch == ARCH_ARM64 ? sizeof(uint32_t) : 1 },
	};
	return &lua->reader;
}

static void free_reader(struct reader *reader)
{
	struct lua_reader *lua = lua_of(reader);

	capture_deinit(&lua->capture);
	traces_deinit(&lua->traces);
	free(lua);
}

static struct error *begin(struct reader *reader, const struct event *event)
{
	const struct sample *sample = &event->sample;
	struct lua_reader *lua = lua_of(reader);

	lua->time_ns = event->time_ns;
	lua->exits.tid = event->tid;
	lua->exits.snapshot = sample->snapshot;
	return capture_read(&lua->capture, cursor_over(sample->calls, sample->calls_size),
			    &lua->exits.build->built_ins, lua->catalog);
}

static struct error *add_calls(struct lua_reader *lua, const struct call *calls, size_t count,
			       frame_list *frames)
{
	TRY_ALLOC(vector_reserve(frames, frames->count + count));
	for (size_t i = 0; i < count; i++)
		TRY(call_frame(lua->catalog, &calls[i], &frames->items[frames->count++]));
	return NULL;
}

static struct error *find_inlined(struct lua_reader *lua, const struct native_frame *native,
				  const struct inlined_calls **inlined)
{
	const struct trace_sample sample = {
		.tid = lua->exits.tid,
		.time_ns = lua->time_ns,
		.global = lua->capture.header.global,
		.prototype = lua->capture.header.trace_prototype,
		.address = native->address - native->frame->is_return,
	};

	return sample.prototype ? traces_find_calls(&lua->traces, &sample, inlined) : NULL;
}

static struct error *expand(struct reader *reader, const struct native_frame *native,
			    frame_list *frames)
{
	struct lua_reader *lua = lua_of(reader);
	const struct c_frame *c_frame = capture_c_frame_from(&lua->capture, native->stack_start);
	bool is_generated = native->frame->kind == FRAME_JIT;
	const struct inlined_calls *inlined = NULL;
	const struct call *calls;

	if (!c_frame || !c_frame->call_count ||
	    c_frame->address >= (native->stack_end ?: native->stack_start + MAX_OPEN_FRAME) ||
	    !(is_generated ? native->stack_end : exits_is_in_vm(&lua->exits, native->address)))
		return NULL;
	calls = &lua->capture.calls.items[c_frame->first_call];
	if (is_generated && c_frame == lua->capture.c_frames.items)
		TRY(find_inlined(lua, native, &inlined));
	if (!inlined)
		return add_calls(lua, calls, c_frame->call_count, frames);
	TRY(add_calls(lua, inlined->calls.items, inlined->calls.count, frames));
	return add_calls(lua, calls + 1, c_frame->call_count - 1, frames);
}

const struct runtime luajit_runtime = {
	.language = "Lua",
	.recognise = build_recognise,
	.new_reader = new_reader,
	.free_reader = free_reader,
	.begin = begin,
	.expand = expand,
};
