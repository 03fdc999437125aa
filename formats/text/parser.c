#include "formats/text/parser.h"

#include <errno.h>
#include <inttypes.h>

void text_parser_skip(struct text_parser *parser, uint64_t line_number)
{
	if (!parser->skipped_count++)
		parser->first_skipped = line_number;
}

/*
 * Text may have virtual addresses, which differ from process to process. A function must still be
 * one symbol, so it keeps the start at which it was first seen.
 */
static struct symbol *find_function(struct text_parser *parser, const struct module *module,
				    const struct text_level *level)
{
	struct catalog *catalog = parser->catalog;
	struct symbol *named = catalog_symbol(catalog, module, level->symbol, SYMBOL_NO_START);
	struct symbol *placed;

	if (!named || !level->frame.has_symbol_offset)
		return named;
	placed = map_get(&parser->starts, named->id);
	if (placed)
		return placed;
	placed = catalog_symbol(catalog, module, level->symbol,
				level->frame.address - level->frame.symbol_offset);
	return placed && map_set(&parser->starts, named->id, placed) ? placed : NULL;
}

/* Two functions at one address are two builds of a module, which the text does not tell apart. */
static const struct module *other_build(struct catalog *catalog, const struct module *module,
					const char *name)
{
	uint64_t hash = name ? hash_bytes(name, strlen(name)) : 0;
	struct build_id id = build_id_from(&hash, sizeof(hash));

	id.is_hash = true;
	return catalog_module(catalog, module->path, &id);
}

struct frame *text_parser_frame(struct text_parser *parser, const struct text_level *level,
				enum frame_kind kind)
{
	struct catalog *catalog = parser->catalog;
	struct frame key = { .module = catalog_module(catalog, level->module, NULL),
			     .offset = level->frame.address,
			     .kind = kind,
			     .method = FOUND_IN_TEXT };
	size_t known = catalog->frames.count;
	struct symbol *symbol = NULL;
	struct frame *frame;

	if (!key.module)
		return NULL;
	if (level->symbol) {
		symbol = find_function(parser, key.module, level);
		if (!symbol)
			return NULL;
		if (level->frame.has_symbol_offset)
			key.offset = symbol->start + level->frame.symbol_offset;
	}
	frame = catalog_frame(catalog, &key);
	if (frame && frame->id < known && frame->symbol != symbol) {
		key.module = other_build(catalog, key.module, level->symbol);
		frame = key.module ? catalog_frame(catalog, &key) : NULL;
	}
	if (frame)
		frame->symbol = symbol;
	return frame;
}

static struct error *announce(struct text_parser *parser, const struct trigger *trigger)
{
	struct event event = { .type = EVENT_TRIGGER, .trigger = *trigger };

	if (parser->triggers.count == TRIGGER_MAX_COUNT)
		return error_new(E2BIG, "by line %" PRIu64 " the text has more than %d events",
				 parser->line_number, TRIGGER_MAX_COUNT);
	event.trigger.id = parser->triggers.count;
	TRY_ALLOC(
		map_set_number(&parser->triggers, (uintptr_t)trigger->name, event.trigger.id + 1));
	return stage_take(parser->stage, &event);
}

struct error *text_parser_deliver(struct text_parser *parser, struct event *sample,
				  const struct trigger *trigger)
{
	if (!map_get_number(&parser->triggers, (uintptr_t)trigger->name))
		TRY(announce(parser, trigger));
	sample->type = EVENT_SAMPLE;
	sample->sample.trigger = map_get_number(&parser->triggers, (uintptr_t)trigger->name) - 1;
	sample->sample.has_stack = true;
	/* Text does not say why a stack ends, so every stack counts as whole. */
	sample->sample.stack =
		(struct stack){ parser->frames.items, parser->frames.count, STACK_ROOT };
	parser->sample_count++;
	return stage_take(parser->stage, sample);
}

void text_parser_deinit(struct text_parser *parser)
{
	map_deinit(&parser->triggers);
	map_deinit(&parser->starts);
	vector_deinit(&parser->frames);
	buffer_deinit(&parser->leaf);
	vector_deinit(&parser->levels);
	vector_deinit(&parser->lines);
}
