/* `dwprof stack`: prints the stack of each thread of a process, once. */
#include <inttypes.h>

#include "cli/cli.h"
#include "cli/languages.h"
#include "cli/remote/agent.h"
#include "cli/remote/client.h"
#include "cli/viewing.h"
#include "core/machinery.h"
#include "core/stream.h"
#include "core/text.h"
#include "pipeline/live/inspect.h"
#include "sampler/targets/app_search.h"

enum {
	OPTION_UNWINDER = 0x100,
	OPTION_APP,
	OPTION_MAX_STACK,
	OPTION_NO_INLINE,
	OPTION_NO_DEMANGLE,
	OPTION_SHOW_MACHINERY,
};

struct request {
	struct inspect_options inspect;
	struct remote_options remote;
	const char *app;
	bool shows_machinery;
};

static const struct argp_option options[] = {
	{ "pid", 'p', "PID", 0, "The process to look at" },
	{ "app", OPTION_APP, "PACKAGE", 0,
	  "The Android app to look at; if it has several processes, choose one with -p" },
	{ "unwinder", OPTION_UNWINDER, "NAME", 0,
	  "dwprof (the default), or libunwind for a second opinion" },
	{ "max-stack", OPTION_MAX_STACK, "N", 0, "Show only the N innermost frames" },
	{ "no-inline", OPTION_NO_INLINE, NULL, 0, "Do not look for inlined functions and lines" },
	{ "no-demangle", OPTION_NO_DEMANGLE, NULL, 0, "Show names as the program spells them" },
	{ "show-runtime-frames", OPTION_SHOW_MACHINERY, NULL, 0, VIEWING_MACHINERY_HELP },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct inspect_options *inspect = &request->inspect;

	switch (key) {
	case 'p':
		if (inspect->ptrace.pid)
			argp_error(state, "-p takes one process");
		inspect->ptrace.pid = cli_number(state, "-p", value, 1, INT32_MAX);
		return 0;
	case OPTION_APP:
		request->app = cli_package(state, request->app, value);
		return 0;
	case OPTION_UNWINDER:
		inspect->ptrace.uses_libunwind = strcmp(value, "libunwind") == 0;
		if (!inspect->ptrace.uses_libunwind && strcmp(value, "dwprof") != 0)
			argp_error(state, "--unwinder takes dwprof or libunwind, not '%s'", value);
		return 0;
	case OPTION_MAX_STACK:
		inspect->ptrace.max_depth =
			cli_number(state, "--max-stack", value, 1, STACK_MAX_DEPTH);
		return 0;
	case OPTION_NO_INLINE:
		inspect->source_lines = false;
		return 0;
	case OPTION_NO_DEMANGLE:
		inspect->demangle = false;
		return 0;
	case OPTION_SHOW_MACHINERY:
		request->shows_machinery = true;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &inspect->languages;
		state->child_inputs[1] = &request->remote;
		return 0;
	case ARGP_KEY_END:
		if (!inspect->ptrace.pid && !request->app)
			argp_error(state, "name a process with -p PID");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &languages_argp },
						 { .argp = &remote_argp },
						 { 0 } },
	.doc = "Print the stack of each thread of a process, and leave it as it was.\v"
	       "Examples:\n"
	       "  dwprof stack -p $(pgrep -n postgres)\n"
	       "  dwprof stack --adb --app com.example.game",
};

struct printer {
	struct stage stage;
	struct output output;
	bool shows_machinery;
	bool has_printed;
};

static void end_line(struct buffer *to, const struct source_line *line)
{
	if (line && line->file) {
		buffer_text(to, " at ");
		text_escape(to, line->file);
		if (line->line)
			buffer_printf(to, ":%u", line->line);
	}
	buffer_u8(to, '\n');
}

/* An interpreted function has no address, and blanks stand in its place. */
static void begin_line(struct buffer *to, uint32_t number, uint64_t address,
		       const struct frame *frame, const char *label)
{
	if (frame->kind == FRAME_INTERPRETED)
		buffer_printf(to, "#%-3u %18s ", number, "");
	else
		buffer_printf(to, "#%-3u 0x%016" PRIx64 " ", number, address);
	text_escape(to, label ? label : MODULE_UNKNOWN);
}

static void add_module(struct buffer *to, const struct frame *frame, bool has_name)
{
	buffer_text(to, " (");
	text_escape(to, frame->module->path);
	if (!has_name && frame->kind == FRAME_USER)
		buffer_printf(to, "+0x%" PRIx64, frame->offset);
	buffer_u8(to, ')');
}

static void print_frame(struct buffer *to, uint32_t number, uint64_t address,
			const struct frame *frame)
{
	const struct source_line *own = NULL;
	const char *label;

	for (uint32_t i = 0; i < frame->line_count; i++) {
		label = symbol_label(frame->lines[i].inlined);
		if (!frame->lines[i].inlined) {
			own = &frame->lines[i];
			continue;
		}
		begin_line(to, number, address, frame, label);
		buffer_text(to, " (inlined)");
		end_line(to, &frame->lines[i]);
	}
	label = symbol_label(frame->symbol);
	begin_line(to, number, address, frame, label);
	if (label && frame->kind != FRAME_INTERPRETED && frame->symbol->start != SYMBOL_NO_START)
		buffer_printf(to, "+0x%" PRIx64, frame->offset - frame->symbol->start);
	/* A script is its own module. */
	if (!own || !own->file || strcmp(own->file, frame->module->path) != 0)
		add_module(to, frame, label);
	end_line(to, own);
}

static void print_frames(struct printer *printer, const struct sample *sample)
{
	const struct stack *stack = &sample->stack;
	uint32_t language = machinery_find_language(stack), number = 0;

	for (uint32_t i = 0; i < stack->depth; i++) {
		if (printer->shows_machinery || !machinery_is_hidden(stack, language, i))
			print_frame(&printer->output.pending, number++, sample->addresses[i],
				    stack->frames[i]);
	}
}

static struct error *print_thread(struct stage *stage, struct event *event)
{
	struct printer *printer = container_of(stage, struct printer, stage);
	struct buffer *to = &printer->output.pending;
	const struct stack *stack = &event->sample.stack;

	if (event->type != EVENT_SAMPLE)
		return NULL;
	buffer_printf(to, "%sThread %u (", printer->has_printed ? "\n" : "", event->tid);
	printer->has_printed = true;
	text_escape(to, event->sample.comm);
	buffer_text(to, "):\n");
	print_frames(printer, &event->sample);
	if (!stack_end_is_whole(stack->end))
		buffer_printf(to, "The stack is not whole: %s\n", stack_end_name(stack->end));
	return output_spill(&printer->output);
}

static struct error *find_app(const char *package, uint32_t *pid)
{
	CLEANUP(app_search_deinit) struct app_search search = { package, &cli_notes };
	CLEANUP(app_finds_deinit) struct app_finds finds = { 0 };
	CLEANUP(buffer_deinit) struct buffer list = { 0 };

	TRY(app_search_run(&search, NULL, &finds));
	if (!finds.own.count)
		return error_new(ESRCH, "no process has the name %s: start the app first", package);
	if (!*pid && finds.own.count == 1)
		*pid = finds.own.items[0];
	if (id_list_has(&finds.own, *pid))
		return NULL;
	vector_for_each(each, &finds.own)
		buffer_printf(&list, " %" PRIu32, *each);
	return error_new(EINVAL, "choose with -p one of the processes of %s:%s", package,
			 buffer_string(&list));
}

static struct error *run(struct request *request)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct printer printer = { .stage.take = print_thread,
				   .output = CLI_OUTPUT,
				   .shows_machinery = request->shows_machinery };
	struct error *error;

	if (agent_is_running())
		TRY(agent_watch(0));
	if (request->app)
		TRY(find_app(request->app, &request->inspect.ptrace.pid));
	error = inspect_run(&request->inspect, &catalog, &printer.stage)
			?: output_flush(&printer.output);
	output_deinit(&printer.output);
	return error;
}

int stack_main(int argc, char **argv)
{
	struct request request = {
		.inspect.ptrace = { .max_depth = STACK_MAX_DEPTH, .notes = &cli_notes },
		.inspect.demangle = true,
		.inspect.source_lines = true,
	};

	cli_parse(&argp, argc, argv, &request);
	if (request.remote.transport && !agent_is_running())
		return client_print(&(struct client){ &request.remote, request.app, .argc = argc,
						      .argv = argv });
	return cli_exit_status(run(&request));
}
