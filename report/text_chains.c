/* A call graph as a list of its chains, as in `perf report -g flat` and `-g folded`. */
#include "report/text_table.h"

/* perf's columns for -g flat. */
#define VALUE_MARGIN 11
#define FUNCTION_MARGIN 16

struct chain {
	struct cost cost;
	size_t last_line;
};

struct listing {
	const struct callgraph *graph;
	const struct graph_style *style;
	VECTOR(struct chain) chains;
	VECTOR(size_t) parents; /* by line: the line that it hangs from */
	VECTOR(size_t) path;	/* by depth: the lines of one chain */
};

static void listing_deinit(struct listing *listing)
{
	vector_deinit(&listing->chains);
	vector_deinit(&listing->parents);
	vector_deinit(&listing->path);
}

static int compare_chains(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return COMPARE(b->cost.weight, a->cost.weight) ?: COMPARE(a->last_line, b->last_line);
}

static struct error *find_chains(struct listing *listing)
{
	const struct callgraph *graph = listing->graph;
	uint64_t min_weight = callgraph_min_weight(graph, listing->style->min_percent);

	for (size_t i = 0; i < graph->lines.count; i++) {
		const struct callgraph_line *line = &graph->lines.items[i];
		struct chain chain = { line->is_cut ? line->cost : line->self, i };

		TRY_ALLOC(vector_extend(&listing->path, (size_t)line->depth + 1));
		listing->path.items[line->depth] = i;
		TRY_ALLOC(vector_push(&listing->parents,
				      line->depth ? listing->path.items[line->depth - 1] : 0));
		if (chain.cost.samples && chain.cost.weight >= min_weight)
			TRY_ALLOC(vector_push(&listing->chains, chain));
	}
	vector_sort(&listing->chains, compare_chains);
	return NULL;
}

static void add_function(const struct callgraph_line *line, bool is_folded, struct buffer *text)
{
	size_t start;

	if (is_folded) {
		buffer_u8(text, line->depth ? ';' : ' ');
	} else {
		buffer_u8(text, '\n');
		buffer_repeat(text, ' ', FUNCTION_MARGIN);
	}
	start = text->size;
	text_table_add_function(line->function, text);
	for (size_t i = start; is_folded && i < text->size; i++) {
		if (text->bytes[i] == ';')
			text->bytes[i] = ':';
	}
	if (line->is_cut)
		buffer_text(text, " ...");
}

static void add_chain(struct listing *listing, const struct chain *chain, struct buffer *text)
{
	const struct callgraph_line *lines = listing->graph->lines.items;
	bool is_folded = listing->style->shape == GRAPH_FOLDED;
	size_t length = (size_t)lines[chain->last_line].depth + 1;

	for (size_t depth = length, line = chain->last_line; depth--;
	     line = listing->parents.items[line])
		listing->path.items[depth] = line;
	buffer_repeat(text, ' ', is_folded ? 0 : VALUE_MARGIN);
	graph_style_add_value(listing->style, chain->cost,
			      calltree_at(listing->graph->tree, CALLTREE_ROOT)->total, text);
	for (size_t depth = 0; depth < length; depth++)
		add_function(&lines[listing->path.items[depth]], is_folded, text);
	buffer_text(text, is_folded ? "\n" : "\n\n");
}

struct error *text_chains_write(const struct callgraph *graph, const struct graph_style *style,
				struct output *output)
{
	CLEANUP(listing_deinit) struct listing listing = { graph, style };

	TRY(find_chains(&listing));
	vector_for_each(chain, &listing.chains) {
		add_chain(&listing, chain, &output->pending);
		TRY(output_spill(output));
	}
	return NULL;
}
