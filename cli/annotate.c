/* `dwprof annotate`: a function's samples by source line and by instruction. */
#include "annotate/annotate.h"

#include "annotate/lookup.h"
#include "cli/viewing.h"
#include "report/machinery.h"
#include "report/summary.h"

#define MAX_FUNCTIONS 20
#define MAX_CONTEXT 10000

enum {
	OPTION_CONTEXT = 0x100,
	OPTION_STDIO,
};

struct request {
	struct viewing viewing;
	struct annotate_options options;
	const char *name;
	struct lookup lookup;
};

static const struct argp_option options[] = {
	{ "symbol", 's', "FUNCTION", 0, "Another way to name the function" },
	{ "context", OPTION_CONTEXT, "N", 0,
	  "Show N lines and instructions around each that has samples (4)" },
	{ "source-dir", CLI_FIELD(struct request, options.source_folder), "DIR", 0,
	  "Look for source files under DIR first" },
	{ "objdump", CLI_FIELD(struct request, options.objdump), "PROGRAM", 0,
	  "Disassemble with PROGRAM" },
	{ "disassembler-style", 'M', "STYLE", 0, "Give objdump this -M, such as intel" },
	{ "print-line", 'l', NULL, 0, "Start with a list of the hottest source lines" },
	{ "no-asm", CLI_FIELD(struct request, options.no_instructions), NULL, 0,
	  "Show only the source lines" },
	{ "stdio", OPTION_STDIO, NULL, OPTION_HIDDEN },
	{ NULL, 'd', "FILE,...", 0, "The same as --dsos" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->viewing.paths;
		state->child_inputs[1] = &request->viewing;
		return 0;
	case 's':
	case ARGP_KEY_ARG:
		if (request->name)
			argp_error(state, "name one function, in quotes if its name has blanks");
		request->name = value;
		return 0;
	case OPTION_CONTEXT:
		request->options.context = cli_number(state, "--context", value, 0, MAX_CONTEXT);
		return 0;
	case 'M':
		request->options.disassembler_style = value;
		return 0;
	case 'l':
		request->options.ranks_lines = true;
		return 0;
	case OPTION_STDIO:
		return 0;
	case 'd':
		request->viewing.replay.filter.dsos = value;
		return 0;
	case ARGP_KEY_END:
		if (!request->name || !request->name[strspn(request->name, " ")])
			argp_error(state, "name a function; `dwprof report` lists them");
		return 0;
	default:
		return cli_set_field(key, value, state);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children =
		(const struct argp_child[]){ { &reading_files_argp }, { &viewing_argp }, { 0 } },
	.args_doc = "FUNCTION",
	.doc = "Show a function's samples by source line and by instruction.\v"
	       "The only format is text.\n\n"
	       "Examples:\n"
	       "  dwprof annotate parse_header\n"
	       "  dwprof annotate 'Grid::at(int, int)' --source-dir ~/src/grid",
};

static struct error *write_document(const struct view *view, struct output *output)
{
	const struct request *request = container_of(view, struct request, viewing.view);
	const struct lookup *lookup = &request->lookup;
	CLEANUP(document_deinit) struct document document = { 0 };

	for (size_t i = 0; i < MIN(lookup->found.count, MAX_FUNCTIONS); i++) {
		vector_for_each(event, &view->profile->events)
			TRY(annotate_function(&request->options, view->profile, event,
					      lookup->found.items[i], &document));
	}
	for (size_t i = 0; i < document.lines.count; i++) {
		buffer_printf(&output->pending, "%s\n", document_line_text(&document, i));
		TRY(output_spill(output));
	}
	return NULL;
}

static const struct view_format formats[] = { { "text", { ".txt" }, write_document }, { 0 } };

static bool are_all_of_languages(const struct lookup *lookup)
{
	vector_for_each(function, &lookup->found) {
		if (!(*function)->language)
			return false;
	}
	return true;
}

/* Machinery can be annotated too. In a language's function it is that function's own time. */
static struct error *annotate(struct request *request)
{
	struct viewing *viewing = &request->viewing;
	bool shows_machinery = viewing->selection.shows_machinery;
	const struct summary *summary;

	viewing->options.graph.by_line = true;
	viewing->selection.shows_machinery = true;
	/* A wait belongs to the line that waited, and not also to the one that ended it. */
	viewing->waits.hides_wakers = true;
	TRY(viewing_load(viewing));
	request->options.symfs = viewing->replay.symfs;
	request->options.no_inline = viewing->options.no_inline;
	TRY(lookup_functions(&request->lookup, viewing->view.profile, request->name,
			     viewing->options.no_inline));
	if (!shows_machinery && are_all_of_languages(&request->lookup))
		TRY(machinery_hide(profile_of(viewing->loader.profile)));
	summary = summary_of(viewing->view.summary);
	if (summary->header.wall_time_ns)
		request->options.recorded_ns =
			summary->header.wall_time_ns + summary_duration_ns(summary);
	if (request->lookup.found.count > MAX_FUNCTIONS)
		notes_add(&cli_notes,
			  "%zu functions have that name; these are the %d with the most samples",
			  request->lookup.found.count, MAX_FUNCTIONS);
	return viewing_write(viewing);
}

static void request_deinit(struct request *request)
{
	lookup_deinit(&request->lookup);
	viewing_deinit(&request->viewing);
}

int annotate_main(int argc, char **argv)
{
	CLEANUP(request_deinit)
	struct request request = { VIEWING_INIT(formats), ANNOTATE_OPTIONS_DEFAULT };

	cli_parse(&argp, argc, argv, &request);
	return cli_exit_status(annotate(&request));
}
