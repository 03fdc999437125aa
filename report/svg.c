/* The classic flame graph, as a picture with no script. In a comparison, colour shows change. */
#include <inttypes.h>
#include <math.h>

#include "core/text.h"
#include "report/comparison.h"
#include "report/summary.h"
#include "report/view_format.h"

/* In pixels. */
#define WIDTH 1200
#define MARGIN 10
#define HEAD_HEIGHT 56
#define ROW_HEIGHT 16
#define GLYPH_WIDTH 6.7
#define NARROWEST 0.1

/* A browser takes many seconds to draw more. */
#define MAX_BOX_BYTES (16 * MIB)

struct box {
	uint32_t node;
	uint32_t row;
	uint64_t start; /* in weight */
	/* Greatest for wide boxes near the root, so a caller beats its callees. */
	double prominence;
};

struct flame_graph {
	const struct view *view;
	struct comparison both;
	VECTOR(struct box) boxes;
	size_t left_out; /* of the boxes that are wide enough */
	uint32_t row_count;
	double scale; /* pixels for a unit of weight */
	struct buffer name;
};

struct colour {
	int red, green, blue;
};

static void flame_graph_deinit(struct flame_graph *graph)
{
	comparison_deinit(&graph->both);
	vector_deinit(&graph->boxes);
	buffer_deinit(&graph->name);
}

/* Adds @text, which is valid UTF-8, as XML. Past @room characters it is cut short. */
static void add_markup(struct buffer *to, const char *text, size_t room)
{
	size_t count = 0;
	bool is_cut;

	for (const char *at = text; *at; at++)
		count += (*at & 0xc0) != 0x80;
	is_cut = count > room;
	for (room -= is_cut ? 2 : 0; *text && ((*text & 0xc0) == 0x80 || room--); text++) {
		if (strchr("<>&\"'", *text))
			buffer_printf(to, "&#%d;", *text);
		else
			buffer_u8(to, *text);
	}
	if (is_cut)
		buffer_text(to, "..");
}

static void add_name(struct flame_graph *graph, const char *name, size_t room, struct buffer *to)
{
	graph->name.size = 0;
	text_escape(&graph->name, name);
	add_markup(to, buffer_string(&graph->name), room);
	to->failed |= graph->name.failed;
}

/* A comparison has one group, which stands in for the root. */
static struct error *lay_out(struct flame_graph *graph)
{
	const struct calltree *tree = &graph->both.tree;
	CLEANUP(vector_deinit) VECTOR(uint64_t) ends = { 0 }; /* by depth: of the latest box */
	uint32_t node = CALLTREE_ROOT, depth = 0, hidden = graph->view->after != NULL;

	do {
		uint64_t weight = calltree_at(tree, node)->total.weight;
		struct box box = { node, depth - hidden };

		TRY_ALLOC(vector_extend(&ends, (size_t)depth + 2));
		box.start = ends.items[depth + 1] = ends.items[depth];
		ends.items[depth] += weight;
		if (depth < hidden || (double)weight * graph->scale < NARROWEST)
			continue;
		box.prominence = (double)weight / (box.row + 1);
		TRY_ALLOC(vector_push(&graph->boxes, box));
		graph->row_count = MAX(graph->row_count, box.row + 1);
	} while ((node = calltree_next(tree, node, &depth)));
	return NULL;
}

/* Red has grown and blue has shrunk. Twice or half the cost is the deepest shade. */
static struct colour change_colour(struct cost before, struct cost after)
{
	double doublings = before.weight ? log2((double)after.weight / (double)before.weight) : 1;
	int pale = 240 - (int)(150 * MIN(fabs(doublings), 1));

	return doublings > 0 ? (struct colour){ 245, pale, pale }
			     : (struct colour){ pale, pale, 245 };
}

static struct colour node_colour(const struct flame_graph *graph, uint32_t node)
{
	static const struct colour by_kind[FRAME_KIND_COUNT] = {
		[FRAME_USER] = { 225, 95, 55 },	      [FRAME_KERNEL] = { 225, 160, 20 },
		[FRAME_JIT] = { 80, 185, 80 },	      [FRAME_INTERPRETED] = { 175, 135, 220 },
		[FRAME_UNMAPPED] = { 165, 165, 165 },
	};
	const struct calltree *tree = &graph->both.tree;
	const struct function *function = calltree_function(tree, node);
	struct colour base;
	uint64_t hash;

	if (graph->view->after)
		return change_colour(comparison_before(&graph->both, node).total,
				     calltree_at(tree, node)->total);
	if (!function)
		return (struct colour){ 210, 210, 210 };
	if (function->inlined)
		base = (struct colour){ 80, 190, 190 };
	else if (function->kind == FRAME_USER && graph->both.event->kind == TRIGGER_WAITS)
		base = (struct colour){ 110, 145, 225 };
	else
		base = by_kind[function->kind];
	hash = hash_bytes(function->name, strlen(function->name));
	return (struct colour){ base.red + (int)(hash % 30), base.green + (int)(hash / 30 % 50),
				base.blue + (int)(hash / 1500 % 30) };
}

static void add_tooltip(const struct flame_graph *graph, uint32_t node, struct buffer *svg)
{
	const struct profile_event *event = graph->both.event;
	struct cost cost = calltree_at(&graph->both.tree, node)->total;
	struct cost before = comparison_before(&graph->both, node).total;

	buffer_printf(svg, " (%" PRIu64 " samples, ", cost.samples);
	units_add_amount(svg, event->unit, cost.weight);
	buffer_printf(svg, ", %.2f%%", cost_percent(cost, event->cost));
	if (graph->view->before) {
		buffer_text(svg, "; was ");
		units_add_amount(svg, event->unit, before.weight);
		buffer_printf(svg, ", %.2f%%", cost_percent(before, graph->view->before->cost));
	}
	buffer_u8(svg, ')');
}

static void add_box(struct flame_graph *graph, const struct box *box, struct buffer *svg)
{
	const struct calltree *tree = &graph->both.tree;
	const char *name = box->row ? calltree_name(tree, box->node) : "all";
	struct colour colour = node_colour(graph, box->node);
	double x = MARGIN + (double)box->start * graph->scale;
	double width = (double)calltree_at(tree, box->node)->total.weight * graph->scale;
	uint32_t y = HEAD_HEIGHT + (graph->row_count - 1 - box->row) * ROW_HEIGHT;

	buffer_text(svg, "<g><title>");
	add_name(graph, name, SIZE_MAX, svg);
	add_tooltip(graph, box->node, svg);
	buffer_printf(svg,
		      "</title><rect x=\"%.1f\" y=\"%" PRIu32 "\" width=\"%.1f\" height=\"%d\" "
		      "rx=\"2\" fill=\"rgb(%d,%d,%d)\"/>",
		      x, y, width, ROW_HEIGHT - 1, colour.red, colour.green, colour.blue);
	if (width >= 5 * GLYPH_WIDTH) {
		buffer_printf(svg, "<text x=\"%.1f\" y=\"%" PRIu32 "\">", x + 3,
			      y + ROW_HEIGHT - 5);
		add_name(graph, name, (size_t)(width / GLYPH_WIDTH) - 1, svg);
		buffer_text(svg, "</text>");
	}
	buffer_text(svg, "</g>\n");
}

static int compare_prominence(const void *left, const void *right)
{
	const struct box *a = left, *b = right;

	return COMPARE(b->prominence, a->prominence) ?: COMPARE(a->node, b->node);
}

/* The order of a depth-first walk. */
static int compare_places(const void *left, const void *right)
{
	const struct box *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->row, b->row);
}

/* Keeps the most prominent boxes, as many as fit in the file. */
static bool limit_size(struct flame_graph *graph)
{
	CLEANUP(buffer_deinit) struct buffer trial = { 0 };
	size_t kept = 0;
	uint32_t row_count = 0;

	vector_sort(&graph->boxes, compare_prominence);
	for (size_t bytes = 0; kept < graph->boxes.count && bytes < MAX_BOX_BYTES; kept++) {
		trial.size = 0;
		add_box(graph, &graph->boxes.items[kept], &trial);
		bytes += trial.size;
		row_count = MAX(row_count, graph->boxes.items[kept].row + 1);
	}
	graph->left_out = graph->boxes.count - kept;
	graph->boxes.count = kept;
	graph->row_count = row_count;
	vector_sort(&graph->boxes, compare_places);
	return !trial.failed;
}

static void add_head(struct flame_graph *graph, struct buffer *svg)
{
	const struct view *view = graph->view;
	const struct profile_event *event = graph->both.event;
	uint32_t height = HEAD_HEIGHT + graph->row_count * ROW_HEIGHT + MARGIN;

	buffer_printf(svg,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32
		      "\" viewBox=\"0 0 %d %" PRIu32
		      "\" font-family=\"monospace\" font-size=\"11\">\n"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"#faf9f2\"/>\n"
		      "<text x=\"50%%\" y=\"24\" text-anchor=\"middle\" font-size=\"16\">",
		      WIDTH, height, WIDTH, height);
	add_name(graph, view->title, 120, svg);
	buffer_text(svg, "</text>\n<text x=\"50%\" y=\"42\" text-anchor=\"middle\" fill=\"#555\">");
	add_name(graph, event->name, 60, svg);
	buffer_text(svg, ": ");
	if (view->before) {
		units_add_amount(svg, event->unit, view->before->cost.weight);
		buffer_text(svg, ", then ");
	}
	units_add_amount(svg, event->unit, event->cost.weight);
	buffer_printf(svg, " in %" PRIu64 " samples, %" PRIu64 " lost%s", event->cost.samples,
		      summary_of(view->summary)->losses[LOSS_SAMPLES],
		      view->before ? ". Widths are the new costs; red has grown, blue has shrunk"
				   : "");
	if (graph->left_out)
		buffer_printf(svg, ". %zu narrow or deep boxes are only in the HTML page",
			      graph->left_out);
	buffer_text(svg, "</text>\n");
}

struct error *svg_write(const struct view *view, struct output *output)
{
	CLEANUP(flame_graph_deinit) struct flame_graph graph = { view };

	TRY(comparison_build(&graph.both, view));
	graph.scale = (WIDTH - 2 * MARGIN) / (double)MAX(graph.both.event->cost.weight, 1);
	TRY(lay_out(&graph));
	TRY_ALLOC(limit_size(&graph));
	add_head(&graph, &output->pending);
	vector_for_each(box, &graph.boxes) {
		add_box(&graph, box, &output->pending);
		TRY(output_spill(output));
	}
	buffer_text(&output->pending, "</svg>\n");
	return NULL;
}
