/* `dwprof script`: prints each sample and its stack. */
#include "formats/script.h"
#include "cli/viewing.h"
#include "pipeline/address_stage.h"
#include "pipeline/replay/field_names.h"

enum {
	OPTION_RELTIME = 0x100,
	OPTION_DELTATIME,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_INLINE,
};

struct request {
	struct reading_paths paths;
	struct replay_options replay;
	struct selection selection;
	struct script_options script;
	struct wait_pieces pieces;
};

static const struct argp_option options[] = {
	{ "fields", 'F', "LIST", 0,
	  "Print these of comm, pid, tid, cpu, time, tod, period, event, length, lock, trace, ip, "
	  "sym, symoff, dso, method, srcline and end; +FIELD and -FIELD change the default" },
	{ "ns", CLI_FIELD(struct request, script.nanoseconds), NULL, 0,
	  "Print times to the nanosecond" },
	{ "reltime", OPTION_RELTIME, NULL, 0, "Count times from the first sample" },
	{ "deltatime", OPTION_DELTATIME, NULL, 0, "Count each time from the sample before" },
	{ "header", OPTION_HEADER, NULL, 0, "Start with comments that describe the recording" },
	{ "header-only", OPTION_HEADER_ONLY, NULL, 0, "Print only those comments" },
	{ "hide-call-graph", 'G', NULL, 0, "Print each sample on one line, with only its leaf" },
	{ "inline", OPTION_INLINE, NULL, 0,
	  "Show inlined functions even in the call chains that the kernel walked" },
	{ "full-source-path", CLI_FIELD(struct request, script.full_source_paths), NULL, 0,
	  "Show whole paths in srcline" },
	{ "show-lost-events", CLI_FIELD(struct request, script.shows_losses), NULL, 0,
	  "Print a line for each loss" },
	{ "show-switch-events", CLI_FIELD(struct request, script.shows_switches), NULL, 0,
	  "Print a line for each context switch that was recorded" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct script_options *script = &request->script;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->paths;
		state->child_inputs[1] = &request->replay;
		state->child_inputs[2] = &request->selection;
		return 0;
	case 'F':
		cli_check_usage(state, script_fields_parse(&script->fields, value));
		return 0;
	case OPTION_RELTIME:
		script->clock = SCRIPT_CLOCK_SINCE_FIRST;
		return 0;
	case OPTION_DELTATIME:
		script->clock = SCRIPT_CLOCK_SINCE_PREVIOUS;
		return 0;
	case OPTION_HEADER:
	case OPTION_HEADER_ONLY:
		script->shows_header = true;
		script->hides_samples |= key == OPTION_HEADER_ONLY;
		return 0;
	case 'G':
		script->hides_chains = true;
		return 0;
	case OPTION_INLINE:
		script->inlines = SCRIPT_INLINES_ALL;
		request->replay.source_lines = true;
		return 0;
	default:
		return cli_set_field(key, value, state);
	}
}

static const struct argp_child children[] = {
	{ .argp = &reading_files_argp },
	{ .argp = &reading_stack_argp },
	VIEWING_FOCUS_CHILD,
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = children,
	.doc = "Print each sample and its stack, as perf script does.\v"
	       "Examples:\n"
	       "  dwprof script | stackcollapse-perf.pl | flamegraph.pl > flames.svg\n"
	       "  dwprof script -F +pid,-period --no-inline",
};

static struct error *print_file(struct request *request)
{
	CLEANUP(output_deinit) struct output output = CLI_OUTPUT;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(stage_free) struct stage *leaf_addresses = address_stage_new(1);
	OWNED(stage_free)
	struct stage *names = field_names_stage_new(request->replay.kallsyms_path, &cli_notes);
	OWNED(stage_free) struct stage *selection = NULL;
	OWNED(stage_free) struct stage *writer = NULL;

	TRY_ALLOC(leaf_addresses && names);
	request->script.kernel_names = field_names_of(names);
	writer = script_writer_new(&output, &request->script);
	TRY_ALLOC(writer);
	TRY(selection_stage_new(&request->selection, &catalog, &cli_notes, &selection));
	selection->next = leaf_addresses;
	leaf_addresses->next = names;
	names->next = writer;
	return replay_run(&request->replay, &catalog, selection);
}

static struct error *run(struct request *request)
{
	TRY_ALLOC(request->paths.count || vector_push(&request->paths, replay_path(NULL)));
	request->pieces = replay_wait_pieces(request->paths.items, request->paths.count);
	request->replay.pieces = &request->pieces;
	vector_for_each(path, &request->paths) {
		request->replay.path = *path;
		TRY(print_file(request));
	}
	return NULL;
}

static void request_deinit(struct request *request)
{
	vector_deinit(&request->paths);
	wait_pieces_deinit(&request->pieces);
}

int script_main(int argc, char **argv)
{
	CLEANUP(request_deinit)
	struct request request = { .replay.names_first = true, .script.notes = &cli_notes };

	cli_parse(&argp, argc, argv, &request);
	request.selection.no_inline = !request.replay.source_lines;
	if (request.selection.no_inline)
		request.script.inlines = SCRIPT_INLINES_NONE;
	request.replay.source_lines |= script_fields_add(&request.script.fields, SCRIPT_SRCLINE);
	return cli_exit_status(run(&request));
}
