/* Finds out from its first lines which kind of text a file is, and gives all to that parser. */
#include <inttypes.h>

#include "core/text.h"
#include "formats/text.h"
#include "formats/text/lines.h"
#include "formats/text/parser.h"
#include "formats/wrong_file.h"

/* How far to look: so many lines that are no comments, within so many bytes. */
#define OPENING_LINES 100
#define OPENING_SIZE (4 * MIB)

struct opening {
	struct buffer lines; /* each ends in NUL */
	size_t line_count;   /* without blank lines and comments */
	size_t script_count, folded_count;
	struct header header;
};

static void opening_deinit(struct opening *opening)
{
	buffer_deinit(&opening->lines);
}

bool text_could_start(struct cursor start)
{
	if (text_lines_encoding(start) != ENCODING_UTF8)
		return true;
	for (size_t i = 0; i < MIN(start.size, TEXT_START_SIZE); i++) {
		if (start.bytes[i] < '\t')
			return false;
	}
	return true;
}

static bool keep_fact(struct catalog *catalog, const char *line, const char *prefix,
		      const char **fact)
{
	if (text_starts_with(line, prefix))
		*fact = catalog_string(catalog, line + strlen(prefix));
	return *fact;
}

static bool keep_facts(struct header *header, struct catalog *catalog, const char *line)
{
	return keep_fact(catalog, line, "# hostname : ", &header->hostname) &&
	       keep_fact(catalog, line, "# os release : ", &header->kernel_release) &&
	       keep_fact(catalog, line, "# cmdline : ", &header->command_line);
}

static void classify(struct opening *opening, const char *line)
{
	struct heading_line heading;
	struct folded_line folded;
	struct frame_line frame;
	bool is_heading = syntax_heading(line, &heading);
	bool is_folded = syntax_folded(line, &folded);
	bool is_indented = *line == '\t' || *line == ' ';

	opening->line_count++;
	if (heading.has_time || (!is_folded && is_heading) ||
	    (is_indented && !is_folded && syntax_frame(line, &frame)))
		opening->script_count++;
	else
		opening->folded_count += is_folded;
}

static struct error *read_opening(struct opening *opening, struct text_lines *lines,
				  struct catalog *catalog)
{
	while (opening->line_count < OPENING_LINES && opening->lines.size < OPENING_SIZE) {
		const char *line;

		TRY(text_lines_next(lines, &line));
		if (!line)
			break;
		buffer_add(&opening->lines, line, strlen(line) + 1);
		if (text_starts_with(line, "# ") || strcmp(line, "#") == 0)
			TRY_ALLOC(keep_facts(&opening->header, catalog, line));
		else if (*line)
			classify(opening, line);
	}
	TRY_ALLOC(!opening->lines.failed);
	return NULL;
}

static struct error *parse_all(struct text_parser *parser, const struct opening *opening,
			       struct text_lines *lines, bool is_script)
{
	struct error *(*take)(struct text_parser *, const char *) =
		is_script ? script_parser_take : folded_parser_take;
	struct cursor first_lines = cursor_over(opening->lines.bytes, opening->lines.size);

	for (;;) {
		const char *kept = cursor_left(&first_lines) ? cursor_string(&first_lines) : NULL;
		const char *line = NULL;

		if (!kept)
			TRY(text_lines_next(lines, &line));
		if (!kept && !line)
			return is_script ? script_parser_finish(parser) : NULL;
		parser->line_number++;
		TRY(take(parser, kept ? kept : line));
	}
}

static void note_doubts(const struct text_parser *parser, const char *name, const char *format,
			struct notes *notes)
{
	if (parser->skipped_count)
		notes_add(notes,
			  "%s: skipped %" PRIu64 " of %" PRIu64
			  " lines, which are not %s; the first "
			  "is line %" PRIu64,
			  name, parser->skipped_count, parser->line_number, format,
			  parser->first_skipped);
	if (parser->rounded_count)
		notes_add(notes,
			  "%s: rounded %" PRIu64 " counts to whole numbers; multiply them first to "
			  "keep their fractions",
			  name, parser->rounded_count);
}

struct error *text_read(struct input *input, struct catalog *catalog, struct stage *stage,
			struct notes *notes)
{
	CLEANUP(text_parser_deinit)
	struct text_parser parser = { .catalog = catalog, .stage = stage };
	CLEANUP(text_lines_deinit) struct text_lines lines = { .input = input };
	CLEANUP(opening_deinit)
	struct opening opening = { .header = { .recorder = "",
					       .backend = "",
					       .hostname = "",
					       .kernel_release = "",
					       .command_line = "" } };
	bool is_script;

	TRY(read_opening(&opening, &lines, catalog));
	/* A heading such as "comm 123" looks folded, but has frames under it. */
	is_script = opening.script_count && opening.script_count >= opening.folded_count;
	if (!opening.line_count ||
	    4 * (is_script ? opening.script_count : opening.folded_count) < opening.line_count)
		return wrong_file_refuse(input->name);
	opening.header.format = is_script ? "perf script text" : "folded stacks";
	opening.header.lacks_stack_ends = true;
	TRY(stage_take(stage, &(struct event){ .type = EVENT_HEADER, .header = opening.header }));
	TRY(parse_all(&parser, &opening, &lines, is_script));
	note_doubts(&parser, input->name, opening.header.format, notes);
	return stage_take(stage, &(struct event){ .type = EVENT_END });
}
