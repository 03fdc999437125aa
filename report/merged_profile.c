#include "report/merged_profile.h"

struct copier {
	struct profile *to;
	struct catalog *catalog;
	const struct profile *from;
	/* What each thing became, by its id or index in @from. */
	struct map frames;
	VECTOR(uint32_t) chains;
	VECTOR(uint32_t) contexts;
	VECTOR(struct source_line) lines;
};

static void copier_deinit(struct copier *copier)
{
	map_deinit(&copier->frames);
	vector_deinit(&copier->chains);
	vector_deinit(&copier->contexts);
	vector_deinit(&copier->lines);
}

/* These replace a pointer, unless it is NULL, with that of its copy. */
static bool copy_string(struct catalog *catalog, const char **text)
{
	return !*text || (*text = catalog_string(catalog, *text));
}

static bool copy_symbol(struct catalog *catalog, struct symbol **symbol)
{
	const struct symbol *from = *symbol;
	const struct module *module;

	if (!from)
		return true;
	module = catalog_module(catalog, from->module->path, &from->module->build_id);
	*symbol = module ? catalog_symbol(catalog, module, from->name, from->start) : NULL;
	if (!*symbol || (*symbol)->demangled)
		return *symbol;
	(*symbol)->demangled = from->demangled;
	return copy_string(catalog, &(*symbol)->demangled);
}

static bool copy_names(struct copier *copier, const struct frame *from, struct frame *frame)
{
	copier->lines.count = 0;
	for (uint32_t i = 0; i < from->line_count; i++) {
		struct source_line line = from->lines[i];

		if (!copy_symbol(copier->catalog, &line.inlined) ||
		    !copy_string(copier->catalog, &line.file) || !vector_push(&copier->lines, line))
			return false;
	}
	frame->machinery = from->machinery;
	frame->symbol = from->symbol;
	return copy_symbol(copier->catalog, &frame->symbol) &&
	       (!from->line_count ||
		catalog_set_lines(copier->catalog, frame, copier->lines.items, from->line_count));
}

static const struct frame *copy_frame(struct copier *copier, const struct frame *from)
{
	struct catalog *catalog = copier->catalog;
	struct frame key = *from, *frame = map_get(&copier->frames, from->id);
	size_t known = catalog->frames.count;

	if (frame)
		return frame;
	key.module = catalog_module(catalog, from->module->path, &from->module->build_id);
	frame = key.module ? catalog_frame(catalog, &key) : NULL;
	if (!frame || (frame->id == known && !copy_names(copier, from, frame)))
		return NULL;
	return map_set(&copier->frames, from->id, frame) ? frame : NULL;
}

static struct error *copy_chains(struct copier *copier)
{
	const struct chains *from = &copier->from->chains;

	TRY_ALLOC(vector_extend(&copier->chains, from->nodes.count + 1));
	for (uint32_t chain = 1; chain <= from->nodes.count; chain++) {
		const struct frame *frame =
			copy_frame(copier, profile_frame_of(copier->from, chain));
		uint32_t *copies = copier->chains.items;

		TRY_ALLOC(frame);
		copies[chain] = chains_extend(&copier->to->chains,
					      copies[chains_node(from, chain)->parent], frame->id);
		TRY_ALLOC(copies[chain] != CHAIN_EMPTY);
	}
	return NULL;
}

static bool copy_context(struct copier *copier, struct profile_context context)
{
	uint32_t index;

	return copy_string(copier->catalog, &context.comm) &&
	       copy_string(copier->catalog, &context.cgroup) &&
	       copy_symbol(copier->catalog, &context.lock.symbol) &&
	       profile_add_context(copier->to, &context, &index) &&
	       vector_push(&copier->contexts, index);
}

static bool copy_stack(struct copier *copier, const struct profile_stack *from)
{
	struct profile_stack stack = { copier->contexts.items[from->context],
				       copier->chains.items[from->chain], from->cost };
	uint32_t index;

	return profile_add_stack(copier->to, &stack, &index);
}

static bool copy_event(struct copier *copier, size_t index)
{
	struct profile *profile = copier->to;
	struct profile_event event = copier->from->events.items[index];

	if (index == profile->events.count)
		return copy_string(copier->catalog, &event.name) &&
		       vector_push(&profile->events, event);
	cost_add(&profile->events.items[index].cost, event.cost);
	return true;
}

struct error *merged_profile_add(struct merged_profile *merged, const struct profile *from)
{
	CLEANUP(copier_deinit) struct copier copier = { &merged->profile, &merged->catalog, from };

	merged->profile.catalog = &merged->catalog;
	for (size_t i = 0; i < from->events.count; i++)
		TRY_ALLOC(copy_event(&copier, i));
	TRY_ALLOC(vector_reserve(&copier.contexts, from->contexts.count));
	vector_for_each(context, &from->contexts)
		TRY_ALLOC(copy_context(&copier, *context));
	TRY(copy_chains(&copier));
	vector_for_each(stack, &from->stacks)
		TRY_ALLOC(copy_stack(&copier, stack));
	return NULL;
}

void merged_profile_deinit(struct merged_profile *merged)
{
	profile_deinit(&merged->profile);
	catalog_deinit(&merged->catalog);
	*merged = (struct merged_profile){ 0 };
}
