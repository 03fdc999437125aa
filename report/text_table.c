#include "report/text_table.h"

#include <inttypes.h>

#include "core/text.h"

/* A longer cell is shown whole, and pushes the rest of its own line along. */
#define MAX_COLUMN_WIDTH 60

static void add_source_line(const struct function *function, struct buffer *text)
{
	text_escape(text, text_basename(function->file));
	buffer_printf(text, ":%" PRIu32, function->line);
}

static void add_inlined_mark(const struct function *function, struct buffer *text)
{
	if (function->inlined)
		buffer_text(text, " (inlined)");
}

void text_table_add_function(const struct function *function, struct buffer *text)
{
	text_escape(text, function->name);
	if (function->file) {
		buffer_u8(text, ' ');
		add_source_line(function, text);
	}
	add_inlined_mark(function, text);
}

void text_table_add_cell(const struct row *row, enum sort_key key, struct buffer *text)
{
	const struct profile_context *context = row->context;
	const struct function *function = row->function;

	switch (key) {
	case SORT_PID:
	case SORT_TID:
		buffer_printf(text, "%7" PRId32 ":",
			      (int32_t)(key == SORT_PID ? context->pid : context->tid));
		text_escape(text, context->comm);
		break;
	case SORT_CGROUP:
		text_escape(text, context->cgroup ? context->cgroup : "-");
		break;
	case SORT_DSO:
		text_escape(text, function->module ? text_basename(function->module->path) : "-");
		break;
	case SORT_SYMBOL:
		buffer_text(text, function->kind == FRAME_KERNEL ? "[k] " : "[.] ");
		text_escape(text, function->name);
		add_inlined_mark(function, text);
		break;
	case SORT_SRCLINE:
		if (function->file)
			add_source_line(function, text);
		else
			text_escape(text, function->name);
		break;
	default:
		text_escape(text, context->comm);
	}
}

/* Counts the UTF-8 characters from @start on. */
static size_t width_since(const struct buffer *text, size_t start)
{
	size_t width = 0;

	for (size_t i = start; i < text->size; i++)
		width += (text->bytes[i] & 0xc0) != 0x80;
	return width;
}

struct text_table text_table_fit(const struct view_options *options, struct cost all,
				 const struct rows *rows, size_t count, struct buffer *text)
{
	size_t start = text->size;
	struct text_table table = { .options = options, .all = all };

	for (size_t column = 0; column < options->order.count; column++) {
		enum sort_key key = options->order.keys[column];
		size_t widest = strlen(sort_key_title(key));

		for (size_t i = 0; i < count && widest < MAX_COLUMN_WIDTH; i++) {
			size_t width;

			text_table_add_cell(&rows->all.items[i], key, text);
			width = width_since(text, start);
			text->size = start;
			widest = MAX(widest, width);
		}
		table.widths[column] = MIN(widest, MAX_COLUMN_WIDTH);
	}
	return table;
}

/* Pads the cell that began at @start, or ends the line after the last one. */
static void end_cell(const struct text_table *table, size_t column, size_t start,
		     struct buffer *text)
{
	size_t width = width_since(text, start);

	if (column + 1 == table->options->order.count)
		buffer_u8(text, '\n');
	else if (width < table->widths[column])
		buffer_repeat(text, ' ', table->widths[column] - width);
}

void text_table_add_cost_titles(const struct text_table *table, struct buffer *text)
{
	buffer_text(text, table->options->children ? "# Children      Self" : "# Overhead");
	if (table->options->show_samples)
		buffer_text(text, "       Samples");
}

void text_table_add_heading(const struct text_table *table, struct buffer *text)
{
	const struct view_options *options = table->options;

	text_table_add_cost_titles(table, text);
	for (size_t column = 0; column < options->order.count; column++) {
		size_t start;

		buffer_text(text, "  ");
		start = text->size;
		buffer_text(text, sort_key_title(options->order.keys[column]));
		end_cell(table, column, start, text);
	}
	buffer_text(text, options->children ? "# ........  ........" : "# ........");
	if (options->show_samples)
		buffer_text(text, "  ............");
	for (size_t column = 0; column < options->order.count; column++) {
		buffer_text(text, "  ");
		buffer_repeat(text, '.', table->widths[column]);
	}
	buffer_u8(text, '\n');
}

void text_table_add_costs(const struct text_table *table, struct cost children, struct cost self,
			  struct buffer *text)
{
	if (table->options->children)
		buffer_printf(text, "%9.2f%%", cost_percent(children, table->all));
	buffer_printf(text, "%9.2f%%", cost_percent(self, table->all));
	if (table->options->show_samples)
		buffer_printf(text, "%14" PRIu64, self.samples);
}

void text_table_add_row(const struct text_table *table, const struct row *row, struct buffer *text)
{
	text_table_add_costs(table, row->children, row->self, text);
	for (size_t column = 0; column < table->options->order.count; column++) {
		size_t start;

		buffer_text(text, "  ");
		start = text->size;
		text_table_add_cell(row, table->options->order.keys[column], text);
		end_cell(table, column, start, text);
	}
}
