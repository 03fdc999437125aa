#include "formats/script/frames.h"

#include "core/text.h"

#define ADDRESS_WIDTH 16

/* One level of a frame, as it is to be printed. */
struct level {
	const struct frame *frame;
	const struct symbol *inlined;	/* NULL for the frame's own function */
	const struct source_line *line; /* NULL if not known */
	uint64_t address;
};

/* An inlined function's offset counts from the start of the function that it is in, as in perf. */
static void add_symbol(struct buffer *to, const struct level *level, uint32_t fields)
{
	const struct symbol *own = level->frame->symbol;
	const char *label = symbol_label(level->inlined ? level->inlined : own);
	uint64_t offset = frame_perf_offset(level->frame);

	buffer_u8(to, ' ');
	text_escape(to, label ? label : "[unknown]");
	if (label && (fields & SCRIPT_SYMOFF) && own && own->start <= offset) {
		buffer_text(to, "+0x");
		buffer_hex(to, offset - own->start, 0, ' ');
	}
}

static const char *module_path(const struct frame *frame)
{
	/* Only its symbol says which of the kernel's modules a frame is in. */
	if (frame->symbol && strcmp(frame->module->path, MODULE_KERNEL) == 0)
		return frame->symbol->module->path;
	return frame->module->path;
}

static void add_source_line(struct buffer *to, const struct level *level, bool full_path)
{
	const struct source_line *line = level->line;
	const struct frame *frame = level->frame;

	buffer_text(to, "\n  ");
	if (line && line->file) {
		text_escape(to, full_path ? line->file : text_basename(line->file));
		buffer_u8(to, ':');
		buffer_decimal(to, line->line, 0, ' ');
	} else if (frame->kind == FRAME_USER && symbol_label(frame->symbol)) {
		buffer_text(to, "??:0");
	} else {
		text_escape(to, text_basename(module_path(frame)));
		buffer_u8(to, '[');
		buffer_hex(to, frame_perf_offset(frame), 0, ' ');
		buffer_u8(to, ']');
	}
}

static void add_level(const struct script_frames *frames, struct buffer *to,
		      const struct level *level, uint32_t fields)
{
	buffer_hex(to, level->address, ADDRESS_WIDTH, ' ');
	if (fields & SCRIPT_SYM)
		add_symbol(to, level, fields);
	if ((fields & SCRIPT_DSO) && !level->inlined) {
		buffer_text(to, " (");
		text_escape(to, module_path(level->frame));
		buffer_u8(to, ')');
	}
	if ((fields & SCRIPT_METHOD) && !level->inlined)
		buffer_printf(to, " [%s]", frame_method_name(level->frame->method));
	if ((fields & SCRIPT_SRCLINE) && level->frame->kind != FRAME_UNMAPPED)
		add_source_line(to, level, frames->options->full_source_paths);
	if (level->inlined)
		buffer_text(to, " (inlined)");
}

static bool shows_inlines(const struct script_frames *frames, const struct frame *frame)
{
	if (frames->options->inlines == SCRIPT_INLINES_UNWOUND)
		return frame->method != FOUND_BY_KERNEL;
	return frames->options->inlines == SCRIPT_INLINES_ALL;
}

static struct script_frame format_frame(struct script_frames *frames, const struct frame *frame,
					uint32_t fields)
{
	struct level level = { .frame = frame, .address = frame_perf_offset(frame) };
	bool has_inlines = shows_inlines(frames, frame);
	struct buffer *to = &frames->texts;
	size_t start = to->size;
	uint32_t index = 0;

	do {
		level.line = index < frame->line_count ? &frame->lines[index++] : NULL;
		level.inlined = level.line && has_inlines ? level.line->inlined : NULL;
		buffer_u8(to, '\t');
		add_level(frames, to, &level, fields);
		buffer_u8(to, '\n');
	} while (level.inlined);
	return (struct script_frame){
		.start = start,
		.size = to->size - start,
		.label = symbol_label(frame->symbol),
		.symbol = frame->symbol,
		.lines = frame->lines,
		.fields = fields,
	};
}

static bool is_current(const struct script_frame *known, const struct frame *frame, uint32_t fields)
{
	return known->fields == fields && known->symbol == frame->symbol &&
	       known->lines == frame->lines && known->label == symbol_label(frame->symbol);
}

/* Events with different fields have a frame's text made again and again. */
static void drop_stale_texts(struct script_frames *frames)
{
	if (frames->texts.size < 64 * MIB + frames->known.count * KIB)
		return;
	frames->texts.size = 0;
	frames->known.count = 0;
}

struct error *script_frames_print(struct script_frames *frames, struct output *output,
				  const struct stack *stack, uint32_t fields)
{
	bool shows_end = (fields & SCRIPT_END) && !stack_end_is_whole(stack->end);

	fields &= SCRIPT_IP | SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO | SCRIPT_SRCLINE |
		  SCRIPT_METHOD;
	drop_stale_texts(frames);
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];
		struct script_frame *known;

		TRY_ALLOC(vector_extend(&frames->known, (size_t)frame->id + 1));
		known = &frames->known.items[frame->id];
		if (unlikely(!is_current(known, frame, fields))) {
			*known = format_frame(frames, frame, fields);
			TRY_ALLOC(!frames->texts.failed);
		}
		buffer_add(&output->pending, frames->texts.bytes + known->start, known->size);
		/* A deep stack of long names need not fit in memory as text. */
		if (unlikely(output->pending.size > MIB))
			TRY(output_flush(output));
	}
	if (shows_end)
		buffer_printf(&output->pending, "\t%*d [%s]%s\n", ADDRESS_WIDTH, 0,
			      stack_end_name(stack->end),
			      fields & SCRIPT_DSO ? " (" MODULE_UNKNOWN ")" : "");
	return NULL;
}

void script_frames_print_leaf(const struct script_frames *frames, struct buffer *to,
			      const struct sample *sample, uint32_t fields)
{
	const struct frame *leaf = sample->stack.frames[0];
	const struct level level = {
		.frame = leaf,
		.line = leaf->line_count ? leaf->lines : NULL,
		.address = sample->addresses ? sample->addresses[0] : leaf->offset,
	};

	buffer_u8(to, ' ');
	add_level(frames, to, &level, fields);
}

void script_frames_deinit(struct script_frames *frames)
{
	buffer_deinit(&frames->texts);
	vector_deinit(&frames->known);
}
