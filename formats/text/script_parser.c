/* Samples from the text of `perf script`: a heading, and then a line for each frame. */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>

#include "core/number.h"
#include "core/text.h"
#include "formats/script.h"
#include "formats/text/parser.h"
#include "formats/trigger_names.h"

#define LOST_PREFIX "PERF_RECORD_LOST lost "
#define ADDRESS_WIDTH 16

static const char *intern(struct text_parser *parser, struct phrase phrase, const char *otherwise)
{
	return phrase.length ? catalog_text(parser->catalog, phrase.start, phrase.length)
			     : catalog_string(parser->catalog, otherwise);
}

static struct error *add_level(struct text_parser *parser, const struct frame_line *frame)
{
	struct text_level level = { .frame = *frame,
				    .module = intern(parser, frame->module, MODULE_UNKNOWN) };

	if (parser->levels.count == STACK_MAX_DEPTH)
		return error_new(E2BIG, "the stack at line %" PRIu64 " has more than %d frames",
				 parser->heading_number, STACK_MAX_DEPTH);
	if (frame->symbol.length) {
		level.symbol = intern(parser, frame->symbol, "");
		TRY_ALLOC(level.symbol);
	}
	TRY_ALLOC(level.module && vector_push(&parser->levels, level));
	return NULL;
}

static struct error *add_position(struct text_parser *parser, const struct position_line *position)
{
	struct text_level *level = &parser->levels.items[parser->levels.count - 1];

	level->frame.is_inlined |= position->is_inlined;
	if (!position->file.length)
		return NULL;
	level->file = intern(parser, position->file, "");
	level->line = position->line;
	TRY_ALLOC(level->file);
	return NULL;
}

static enum frame_kind kind_of(const struct text_level *level)
{
	if (strcmp(level->module, MODULE_UNKNOWN) == 0 && !level->symbol)
		return FRAME_UNMAPPED;
	if ((level->frame.address & KERNEL_HALF) || text_starts_with(level->module, "[kernel."))
		return FRAME_KERNEL;
	return text_starts_with(level->module, "/tmp/perf-") ? FRAME_JIT : FRAME_USER;
}

/* Makes one frame of the @count levels from @first on, all but the last of which are inlined. */
static struct error *add_frame(struct text_parser *parser, const struct text_level *first,
			       size_t count)
{
	const struct text_level *own = first + count - 1;
	struct frame *frame = text_parser_frame(parser, own, kind_of(own));

	TRY_ALLOC(frame && vector_push(&parser->frames, frame));
	if (frame->line_count || (count == 1 && !own->file))
		return NULL;
	parser->lines.count = 0;
	for (const struct text_level *level = first; level <= own; level++) {
		struct source_line line = { .file = level->file, .line = level->line };

		if (level != own) {
			line.inlined = catalog_symbol(parser->catalog, frame->module, level->symbol,
						      SYMBOL_NO_START);
			TRY_ALLOC(line.inlined);
		}
		TRY_ALLOC(vector_push(&parser->lines, line));
	}
	TRY_ALLOC(catalog_set_lines(parser->catalog, frame, parser->lines.items, count));
	return NULL;
}

/* perf also prints "inlined" for a real frame whose name only differs from its symbol's. */
static struct error *make_frames(struct text_parser *parser)
{
	const struct text_level *levels = parser->levels.items;
	size_t first = 0, count = parser->levels.count;

	parser->frames.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (levels[i].frame.is_inlined && i + 1 < count &&
		    levels[i + 1].frame.address == levels[i].frame.address)
			continue;
		TRY(add_frame(parser, &levels[first], i + 1 - first));
		first = i + 1;
	}
	return NULL;
}

/* Without a call chain the leaf follows the heading, as a tracepoint's fields would. */
static struct error *add_leaf(struct text_parser *parser)
{
	const char *text = buffer_string(&parser->leaf);
	size_t indent = strspn(text, " ");
	struct frame_line frame;

	if (parser->levels.count || !syntax_frame(text, &frame) ||
	    (!frame.module.length && indent + strcspn(text + indent, " ") < ADDRESS_WIDTH))
		return NULL;
	parser->trigger.lacks_chains = true;
	return add_level(parser, &frame);
}

struct error *script_parser_finish(struct text_parser *parser)
{
	if (!parser->heading_number)
		return NULL;
	TRY(add_leaf(parser));
	TRY(make_frames(parser));
	if (parser->is_certain || parser->frames.count)
		TRY(text_parser_deliver(parser, &parser->sample, &parser->trigger));
	else
		text_parser_skip(parser, parser->heading_number);
	parser->heading_number = 0;
	parser->levels.count = 0;
	return NULL;
}

static bool take_key(const char **rest, const char *key)
{
	*rest += strspn(*rest, " ");
	if (!text_starts_with(*rest, key))
		return false;
	*rest += strlen(key);
	return true;
}

/* The place of a lock, between < and >, serves as its variable's name. */
static struct error *read_lock(struct text_parser *parser, const char *rest, struct wait_lock *lock)
{
	const char *end = strrchr(rest, '>'), *name;
	const struct module *module;

	if (!take_key(&rest, "0x") || !number_take_hex(&rest, &lock->address) ||
	    !take_key(&rest, "<") || !end || end <= rest)
		return NULL;
	TRY_ALLOC(name = catalog_text(parser->catalog, rest, end - rest));
	TRY_ALLOC(module = catalog_module(parser->catalog, MODULE_UNKNOWN, NULL));
	TRY_ALLOC(lock->symbol = catalog_symbol(parser->catalog, module, name, SYMBOL_NO_START));
	return NULL;
}

static struct error *read_wait(struct text_parser *parser, const char *rest, struct sample *sample)
{
	if (take_key(&rest, SCRIPT_WAIT_STATE)) {
		size_t length = strcspn(rest, " ");

		sample->wait_state = wait_state_named(rest, length);
		rest += length;
	}
	if (take_key(&rest, SCRIPT_WAIT_LENGTH) && number_take_decimal(&rest, &sample->length_ns))
		sample->goes_on = text_take(&rest, SCRIPT_WAIT_GOES_ON);
	return take_key(&rest, SCRIPT_WAIT_LOCK) ? read_lock(parser, rest, &sample->lock) : NULL;
}

static struct error *begin_sample(struct text_parser *parser, const struct heading_line *heading,
				  bool is_certain)
{
	struct trigger *trigger = &parser->trigger;

	TRY(script_parser_finish(parser));
	parser->heading_number = parser->line_number;
	parser->is_certain = is_certain;
	parser->sample = (struct event){
		.pid = heading->pid,
		.tid = heading->tid,
		.time_ns = heading->time_ns,
		.sample = { .comm = intern(parser, heading->comm, ""),
			    .cpu = heading->cpu,
			    .period = heading->has_period ? heading->period : 1 },
	};
	*trigger = (struct trigger){ .name = intern(parser, heading->event, "samples"),
				     .perf_type = PERF_TYPE_RAW,
				     .shows_cpu = heading->cpu != UINT32_MAX };
	parser->leaf.size = 0;
	buffer_text(&parser->leaf, heading->rest);
	TRY_ALLOC(parser->sample.sample.comm && trigger->name && !parser->leaf.failed);
	trigger->kind = trigger_kind_by_name(trigger->name, trigger->perf_type);
	trigger->unit = heading->has_period ? trigger_unit_by_name(trigger->name) : UNIT_EVENTS;
	if (trigger->kind == TRIGGER_WAITS || trigger->kind == TRIGGER_WAKERS)
		TRY(read_wait(parser, heading->rest, &parser->sample.sample));
	return NULL;
}

/* One of the lines that --show-lost-events, --show-mmap-events and their like add. */
static struct error *take_record(struct text_parser *parser, const struct heading_line *heading,
				 const char *record)
{
	struct event loss = { .type = EVENT_LOSS,
			      .pid = heading->pid,
			      .tid = heading->tid,
			      .time_ns = heading->time_ns,
			      .loss.kind = LOSS_SAMPLES };

	TRY(script_parser_finish(parser));
	if (!text_starts_with(record, LOST_PREFIX))
		return NULL;
	record += strlen(LOST_PREFIX);
	return number_take_decimal(&record, &loss.loss.count) ? stage_take(parser->stage, &loss)
							      : NULL;
}

static struct error *take_frame(struct text_parser *parser, const char *line,
				const struct frame_line *frame)
{
	/* With -F ip,sym a sample has no heading, and without a call chain no blank line either. */
	if (!parser->heading_number ||
	    (!parser->is_certain && line[0] == ' ' && parser->levels.count))
		TRY(begin_sample(parser, &(struct heading_line){ .cpu = UINT32_MAX, .rest = "" },
				 false));
	return add_level(parser, frame);
}

struct error *script_parser_take(struct text_parser *parser, const char *line)
{
	struct position_line position;
	struct heading_line heading;
	struct frame_line frame;
	const char *record;
	bool is_heading;

	if (!*line)
		return parser->is_certain ? NULL : script_parser_finish(parser);
	if (*line == '\t' && syntax_frame(line, &frame))
		return take_frame(parser, line, &frame);
	is_heading = syntax_heading(line, &heading);
	if (*line == '#' && (line[1] == ' ' || !heading.has_time))
		return NULL;
	record = strstr(line, "PERF_RECORD_");
	if (record &&
	    (record == line || (record[-1] == ' ' && record <= heading.rest + 1) || !is_heading))
		return take_record(parser, &heading, record);
	if (is_heading)
		return begin_sample(parser, &heading, true);
	/* An editor may have turned the tab into spaces, or taken it away. */
	if (syntax_frame(line, &frame) && (*line == ' ' || frame.module.length || frame.is_inlined))
		return take_frame(parser, line, &frame);
	if (parser->heading_number && syntax_position(line, &position)) {
		TRY(add_leaf(parser));
		return parser->levels.count ? add_position(parser, &position) : NULL;
	}
	if (!parser->is_certain)
		return begin_sample(parser, &heading, false);
	text_parser_skip(parser, parser->line_number);
	return NULL;
}
