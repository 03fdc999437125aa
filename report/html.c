/* One page that needs no network: the files of report/page/, and the JSON that model.js reads. */
#include <inttypes.h>

#include "report/json.h"
#include "report/summary.h"
#include "report/view_format.h"

/* The time strip has this many steps. */
#define SLOT_COUNT 200

__asm__(".pushsection .rodata\n"
	"page_before_data:\n"
	".incbin \"report/page/page.html\"\n"
	".ascii \"<style>\"\n"
	".incbin \"report/page/page.css\"\n"
	".asciz \"</style>\\n<script id='data' type='application/json'>\"\n"
	"page_after_data:\n"
	".ascii \"</script>\\n<script>\"\n"
	".incbin \"report/page/model.js\"\n"
	".incbin \"report/page/branch.js\"\n"
	".incbin \"report/page/paint.js\"\n"
	".incbin \"report/page/flame.js\"\n"
	".incbin \"report/page/strip.js\"\n"
	".incbin \"report/page/table.js\"\n"
	".incbin \"report/page/page.js\"\n"
	".asciz \"</script>\\n\"\n"
	".popsection");
extern const char page_before_data[] __attribute__((visibility("hidden")));
extern const char page_after_data[] __attribute__((visibility("hidden")));

/* What one stack cost in one slot of time. */
struct cell {
	uint32_t stack, slot;
	struct cost cost;
};

struct page {
	const struct view *view;
	const struct profile *profile;
	struct calltree tree;
	VECTOR(uint32_t) ranks; /* by node: its place in a depth-first walk */
	uint64_t start_ns, slot_ns;
	VECTOR(struct cell) cells;
	struct map cell_index; /* from a stack and a slot to the index plus one */
	struct output *output;
};

static void page_deinit(struct page *page)
{
	calltree_deinit(&page->tree);
	vector_deinit(&page->ranks);
	vector_deinit(&page->cells);
	map_deinit(&page->cell_index);
}

static bool add_to_cell(struct page *page, uint32_t stack, uint32_t slot, struct cost cost)
{
	uint64_t number = map_get_number(&page->cell_index, map_key(stack, slot));

	if (!number)
		return vector_push(&page->cells, (struct cell){ stack, slot, cost }) &&
		       map_set_number(&page->cell_index, map_key(stack, slot), page->cells.count);
	cost_add(&page->cells.items[number - 1].cost, cost);
	return true;
}

/* A wait reaches back from its end, and so into earlier slots. */
static uint64_t reach_ns(const struct profile *profile, const struct profile_moment *moment)
{
	bool is_wait = profile_context_of(profile, &profile->stacks.items[moment->stack])->is_wait;

	return is_wait ? MIN(moment->weight, moment->time_ns) : 0;
}

static struct error *add_moment(struct page *page, const struct profile_moment *moment)
{
	uint64_t end_ns = moment->time_ns - page->start_ns;
	uint32_t first = (end_ns - reach_ns(page->profile, moment)) / page->slot_ns;
	struct cost left = { 1, moment->weight };

	for (uint32_t slot = end_ns / page->slot_ns; slot > first; slot--) {
		struct cost part = { left.samples, end_ns - slot * page->slot_ns };

		TRY_ALLOC(add_to_cell(page, moment->stack, slot, part));
		end_ns -= part.weight;
		left = (struct cost){ 0, left.weight - part.weight };
	}
	TRY_ALLOC(add_to_cell(page, moment->stack, first, left));
	return NULL;
}

static struct error *fill_cells(struct page *page)
{
	const struct profile *profile = page->profile;
	uint64_t end_ns = 0;

	if (!profile->moments.count) {
		for (size_t i = 0; i < profile->stacks.count; i++)
			TRY_ALLOC(add_to_cell(page, i, 0, profile->stacks.items[i].cost));
		return NULL;
	}
	page->start_ns = UINT64_MAX;
	vector_for_each(moment, &profile->moments) {
		page->start_ns = MIN(page->start_ns, moment->time_ns - reach_ns(profile, moment));
		end_ns = MAX(end_ns, moment->time_ns);
	}
	page->slot_ns = (end_ns - page->start_ns) / SLOT_COUNT + 1;
	vector_for_each(moment, &profile->moments)
		TRY(add_moment(page, moment));
	return NULL;
}

static void add_description(const struct page *page, struct buffer *json)
{
	const struct view *view = page->view;
	const struct profile_event *events = page->profile->events.items;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	const char *lines;

	buffer_text(json, "{\"title\":");
	json_string_for_page(json, view->title);
	summary_explain(view->summary, &text);
	lines = buffer_string(&text);
	json->failed |= text.failed;
	buffer_text(json, ",\"notes\":[");
	for (size_t start = 0, end; !text.failed && start < text.size; start = end + 1) {
		end = start + strcspn(lines + start, "\n");
		text.bytes[end] = '\0';
		json_separate(json, start);
		json_string_for_page(json, lines + start);
	}
	buffer_printf(json, "],\"durationNs\":%" PRIu64 ",\"slots\":%d,\"slotNs\":%" PRIu64,
		      summary_duration_ns(summary_of(view->summary)), SLOT_COUNT, page->slot_ns);
	if (view->after)
		buffer_printf(json, ",\"compared\":[%td,%td]", view->before - events,
			      view->after - events);
}

static void add_scales(struct buffer *json, const char *key, enum trigger_unit unit)
{
	const struct unit_scale *scales = unit_styles[unit].scales;

	buffer_printf(json, ",\"%s\":[", key);
	for (size_t i = 0; scales[i].size; i++) {
		json_separate(json, i);
		buffer_printf(json, "[%" PRIu64 ",\"%s\"]", scales[i].size, scales[i].suffix);
	}
	buffer_u8(json, ']');
}

static void add_contexts(const struct profile *profile, struct buffer *json)
{
	add_scales(json, "timeScales", UNIT_NANOSECONDS);
	buffer_text(json, ",\n\"events\":[");
	vector_for_each(event, &profile->events) {
		json_separate(json, event - profile->events.items);
		buffer_text(json, "{\"name\":");
		json_string_for_page(json, event->name);
		buffer_printf(json, ",\"samples\":%" PRIu64, event->cost.samples);
		add_scales(json, "scales", event->unit);
		buffer_u8(json, '}');
	}
	buffer_text(json, "],\n\"contexts\":[");
	vector_for_each(context, &profile->contexts) {
		json_separate(json, context - profile->contexts.items);
		buffer_text(json, "{\"thread\":");
		json_string_for_page(json, context->comm);
		buffer_printf(json,
			      ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"event\":%" PRIu32
			      ",\"isWait\":%s}",
			      context->pid, context->tid, context->event,
			      context->is_wait ? "true" : "false");
	}
	buffer_u8(json, ']');
}

static const char *kind_name(const struct function *function)
{
	static const char *const names[FRAME_KIND_COUNT] = {
		[FRAME_USER] = "user",	      [FRAME_KERNEL] = "kernel",
		[FRAME_JIT] = "jit",	      [FRAME_INTERPRETED] = "interpreted",
		[FRAME_UNMAPPED] = "missing",
	};

	return function->inlined ? "inlined" : names[function->kind];
}

static void begin_label(struct buffer *json, const char *name, const char *kind, int64_t module)
{
	buffer_text(json, ",[");
	json_string_for_page(json, name);
	buffer_printf(json, ",\"%s\",%" PRId64, kind, module);
}

static void add_function(struct buffer *json, const struct function *function)
{
	begin_label(json, function->name, kind_name(function),
		    function->module ? (int64_t)function->module->id : -1);
	if (function->file) {
		buffer_u8(json, ',');
		json_string_for_page(json, function->file);
		buffer_printf(json, ",%" PRIu32, function->start_line);
	}
	buffer_u8(json, ']');
}

/* The root's label comes first, then those of the functions, then those of the groups. */
static struct error *write_labels(const struct page *page)
{
	const struct catalog *catalog = page->profile->catalog;
	struct buffer *json = &page->output->pending;

	buffer_text(json, ",\n\"modules\":[");
	vector_for_each(module, &catalog->modules) {
		json_separate(json, (*module)->id);
		json_string_for_page(json, (*module)->path);
	}
	buffer_text(json, "],\n\"labels\":[[\"all\",\"group\",-1]");
	vector_for_each(function, &page->tree.functions.all) {
		add_function(json, function);
		TRY(output_spill(page->output));
	}
	vector_for_each(group, &page->tree.groups) {
		begin_label(json, (*group)->comm, "group", -1);
		buffer_u8(json, ']');
	}
	buffer_u8(json, ']');
	return NULL;
}

/* A comparison has one group, which stands in for the root. */
static struct error *write_nodes(struct page *page)
{
	const struct calltree *tree = &page->tree;
	struct buffer *json = &page->output->pending;
	uint32_t node = CALLTREE_ROOT, depth = 0, last_depth = page->view->after != NULL, rank = 0;

	TRY_ALLOC(vector_extend(&page->ranks, tree->nodes.count));
	buffer_text(json, ",\n\"nodes\":[0,0");
	while ((node = calltree_next(tree, node, &depth))) {
		size_t label = 1 + calltree_at(tree, node)->item;

		if (!calltree_is_function(tree, node)) {
			if (page->view->after)
				continue;
			label += tree->functions.all.count;
		}
		page->ranks.items[node] = ++rank;
		json_item(json, rank, last_depth + 1 - depth);
		json_item(json, rank, label);
		last_depth = depth;
		TRY(output_spill(page->output));
	}
	buffer_u8(json, ']');
	return NULL;
}

static struct error *write_cells(const struct page *page)
{
	struct buffer *json = &page->output->pending;

	buffer_text(json, ",\n\"cells\":[");
	vector_for_each(cell, &page->cells) {
		uint64_t fields[] = {
			page->ranks.items[page->tree.places.items[cell->stack].leaf],
			page->profile->stacks.items[cell->stack].context,
			cell->slot,
			cell->cost.samples,
			cell->cost.weight,
		};

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			json_item(json, i + (cell - page->cells.items), fields[i]);
		TRY(output_spill(page->output));
	}
	buffer_text(json, "]}");
	return NULL;
}

struct error *html_write(const struct view *view, struct output *output)
{
	CLEANUP(page_deinit) struct page page = { view, view->profile, .output = output };

	TRY(view_page_tree(view, &page.tree));
	TRY(fill_cells(&page));
	buffer_text(&output->pending, page_before_data);
	add_description(&page, &output->pending);
	add_contexts(view->profile, &output->pending);
	TRY(write_labels(&page));
	TRY(write_nodes(&page));
	TRY(write_cells(&page));
	buffer_text(&output->pending, page_after_data);
	return NULL;
}
