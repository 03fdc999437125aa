#include "report/text_table.h"

#include <inttypes.h>

#include "core/text.h"

/* A longer cell is shown whole, and pushes the rest of its own line along. */
#define MAX_COLUMN_WIDTH 60
#define PERCENT_WIDTH 8
#define COUNT_WIDTH 12

static void add_source_line(const struct function *function, struct buffer *text)
{
	text_escape(text, text_basename(function->file));
	buffer_printf(text, ":%" PRIu32, function->line);
}

void text_table_add_function(const struct function *function, struct buffer *text)
{
	text_escape(text, function->name);
	if (function->file) {
		buffer_u8(text, ' ');
		add_source_line(function, text);
	}
	buffer_text(text, function->inlined ? " (inlined)" : "");
}

static void add_lock(const struct row *row, struct buffer *text)
{
	if (row->context->lock_number)
		wait_lock_add_name(text, &row->context->lock);
	else
		buffer_u8(text, '-');
	if (row->shows_lock_pid)
		buffer_printf(text, " (pid %" PRIu32 ")", row->context->pid);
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
	case SORT_CPU:
		buffer_printf(text, "%03" PRId32, (int32_t)context->cpu);
		break;
	case SORT_LOCK:
		add_lock(row, text);
		break;
	case SORT_DSO:
		text_escape(text, function->module ? text_basename(function->module->path) : "-");
		break;
	case SORT_SYMBOL:
		buffer_text(text, function->kind == FRAME_KERNEL ? "[k] " : "[.] ");
		text_escape(text, function->name);
		buffer_text(text, function->inlined ? " (inlined)" : "");
		break;
	case SORT_SRCLINE:
		if (function->file)
			add_source_line(function, text);
		else
			text_escape(text, function->name);
		break;
	case SORT_SRCFILE:
		text_escape(text, function->file ? text_basename(function->file) : "-");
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

static const char *title_of(const struct text_table *table, unsigned column)
{
	switch (column) {
	case COLUMN_CHILDREN:
		return "Children";
	case COLUMN_SELF:
		return columns_have(&table->columns, COLUMN_CHILDREN) ? "Self" : "Overhead";
	case COLUMN_SAMPLES:
		return "Samples";
	case COLUMN_PERIOD:
		return "Period";
	default:
		return sort_key_title(column);
	}
}

static size_t fit_key(enum sort_key key, const struct rows *rows, size_t count, struct buffer *text)
{
	size_t start = text->size, widest = strlen(sort_key_title(key));

	for (size_t i = 0; i < count && widest < MAX_COLUMN_WIDTH; i++) {
		size_t width;

		text_table_add_cell(&rows->all.items[i], key, text);
		width = width_since(text, start);
		text->size = start;
		widest = MAX(widest, width);
	}
	return MIN(widest, MAX_COLUMN_WIDTH);
}

struct text_table text_table_fit(const struct view_options *options, struct cost all,
				 const struct rows *rows, size_t count, struct buffer *text)
{
	struct text_table table = { options, all, options->columns };

	if (!table.columns.count) {
		table.columns = view_cost_columns(options);
		columns_add_keys(&table.columns, &options->order);
	}
	table.widths[COLUMN_CHILDREN] = table.widths[COLUMN_SELF] = PERCENT_WIDTH;
	table.widths[COLUMN_SAMPLES] = table.widths[COLUMN_PERIOD] = COUNT_WIDTH;
	for (size_t i = 0; i < options->order.count; i++)
		table.widths[options->order.keys[i]] =
			fit_key(options->order.keys[i], rows, count, text);
	return table;
}

/* Adds what goes in a cell. @row is NULL in the heading. */
typedef void cell_writer(const struct text_table *table, const struct row *row, unsigned column,
			 struct buffer *cell);

static void add_title(const struct text_table *table, const struct row *row, unsigned column,
		      struct buffer *cell)
{
	buffer_text(cell, title_of(table, column));
}

static void add_rule(const struct text_table *table, const struct row *row, unsigned column,
		     struct buffer *cell)
{
	buffer_repeat(cell, '.', table->widths[column]);
}

static void add_cost(const struct text_table *table, const struct row *row, unsigned column,
		     struct buffer *cell)
{
	if (column == COLUMN_SAMPLES)
		buffer_decimal(cell, row->self.samples, 0, ' ');
	else if (column == COLUMN_PERIOD)
		buffer_decimal(cell, row->self.weight, 0, ' ');
	else
		buffer_printf(cell, "%.2f%%",
			      cost_percent(column == COLUMN_SELF ? row->self : row->children,
					   table->all));
}

static void add_value(const struct text_table *table, const struct row *row, unsigned column,
		      struct buffer *cell)
{
	if (column_is_key(column))
		text_table_add_cell(row, column, cell);
	else
		add_cost(table, row, column, cell);
}

/* As in perf, a dot stands for the separator within a cell. */
static void add_separated(const char *cell, const char *separator, struct buffer *text)
{
	const char *found;

	cell += strspn(cell, " ");
	for (; (found = strstr(cell, separator)); cell = found + strlen(separator)) {
		buffer_add(text, cell, found - cell);
		buffer_u8(text, '.');
	}
	buffer_text(text, cell);
}

/* Costs are aligned on the right, and the rest on the left. */
static void add_padded(const struct buffer *cell, size_t width, bool is_cost, struct buffer *text)
{
	size_t used = width_since(cell, 0), blanks = width - MIN(width, used);

	buffer_repeat(text, ' ', is_cost ? blanks : 0);
	buffer_add(text, cell->bytes, cell->size);
	buffer_repeat(text, ' ', is_cost ? 0 : blanks);
}

static void add_cells(const struct text_table *table, const struct columns *columns,
		      const struct row *row, cell_writer *write, struct buffer *text)
{
	CLEANUP(buffer_deinit) struct buffer cell = { 0 };
	const char *separator = table->options->separator;

	if (!row || !separator)
		buffer_text(text, row ? "  " : "# ");
	for (size_t i = 0; i < columns->count; i++) {
		unsigned column = columns->items[i];
		bool is_cost = !column_is_key(column), is_last = i + 1 == columns->count;

		cell.size = 0;
		write(table, row, column, &cell);
		if (separator)
			add_separated(buffer_string(&cell), separator, text);
		else
			add_padded(&cell, is_last && !is_cost ? 0 : table->widths[column], is_cost,
				   text);
		if (!is_last)
			buffer_text(text, separator ?: "  ");
	}
	text->failed |= cell.failed;
}

void text_table_add_heading(const struct text_table *table, struct buffer *text)
{
	add_cells(table, &table->columns, NULL, add_title, text);
	buffer_u8(text, '\n');
	if (table->options->separator)
		return;
	add_cells(table, &table->columns, NULL, add_rule, text);
	buffer_u8(text, '\n');
}

void text_table_add_row(const struct text_table *table, const struct row *row, struct buffer *text)
{
	add_cells(table, &table->columns, row, add_value, text);
	buffer_u8(text, '\n');
}

void text_table_add_cost_titles(const struct text_table *table, struct buffer *text)
{
	struct columns costs = view_cost_columns(table->options);

	add_cells(table, &costs, NULL, add_title, text);
}

void text_table_add_costs(const struct text_table *table, struct cost children, struct cost self,
			  struct buffer *text)
{
	struct columns costs = view_cost_columns(table->options);

	add_cells(table, &costs, &(struct row){ .self = self, .children = children }, add_cost,
		  text);
}
