#include "report/machinery.h"

#include "core/cleanup.h"
#include "report/waits.h"

/* What is shown of a chain. That depends on the frames that will follow, so there are two. */
struct shown {
	uint32_t otherwise;
	uint32_t before_language; /* if a language's frame follows */
	bool has_language;
	bool is_waker;	      /* a waker's frames run from its leaf to its root */
	bool has_replacement; /* among the machinery at the chain's end */
};

static bool is_hidden(const struct shown *shown, const struct frame *frame, bool language_follows)
{
	if (frame->machinery >= MACHINERY_DISPATCH)
		return shown->has_language || language_follows;
	if (frame->machinery == MACHINERY_SERVICE)
		return shown->is_waker ? shown->has_language : language_follows;
	return false;
}

static bool extend(struct chains *chains, uint32_t *chain, const struct frame *frame)
{
	*chain = chains_extend(chains, *chain, frame->id);
	return *chain != CHAIN_EMPTY;
}

/* Of a call that was replaced on the stack, keeps the inner frame. Returns whether that is not
 * @next. */
static bool merge_call(const struct profile *profile, struct shown *shown, const struct frame *next)
{
	const struct frame *last;

	if (!shown->has_replacement || !shown->has_language)
		return false;
	last = profile_frame_of(profile, shown->before_language);
	if (shown->is_waker)
		return frame_replaces(last, next);
	if (frame_replaces(next, last))
		shown->before_language =
			chains_node(&profile->chains, shown->before_language)->parent;
	return false;
}

static bool add_frame(struct profile *profile, struct shown *shown, const struct frame *frame)
{
	struct chains *chains = &profile->chains;
	bool is_replaced = merge_call(profile, shown, frame);

	if (!frame->machinery || frame->machinery == MACHINERY_REPLACEMENT)
		shown->has_replacement = frame->machinery;
	if (is_replaced)
		return true;
	if (frame->language) {
		shown->otherwise = shown->before_language;
		shown->has_language = true;
	} else if (wait_frame_is_label(frame)) {
		*shown = (struct shown){ shown->otherwise, shown->otherwise,
					 .is_waker = wait_frame_precedes_waker(frame) };
	}
	return (is_hidden(shown, frame, false) || extend(chains, &shown->otherwise, frame)) &&
	       (is_hidden(shown, frame, true) || extend(chains, &shown->before_language, frame));
}

static bool has_machinery(const struct catalog *catalog)
{
	vector_for_each(frame, &catalog->frames) {
		if ((*frame)->machinery)
			return true;
	}
	return false;
}

/* A chain comes after its parent, so one pass settles them all. */
struct error *machinery_hide(struct profile *profile)
{
	CLEANUP(vector_deinit) VECTOR(struct shown) by_chain = { 0 };
	struct chains *chains = &profile->chains;
	size_t count = chains->nodes.count;

	if (!count || !has_machinery(profile->catalog))
		return NULL;
	TRY_ALLOC(vector_extend(&by_chain, count + 1));
	for (uint32_t chain = 1; chain <= count; chain++) {
		struct shown *shown = &by_chain.items[chain];

		*shown = by_chain.items[chains_node(chains, chain)->parent];
		TRY_ALLOC(add_frame(profile, shown, profile_frame_of(profile, chain)));
	}
	profile->chains_with_machinery.count = 0;
	vector_for_each(stack, &profile->stacks) {
		TRY_ALLOC(vector_push(&profile->chains_with_machinery, stack->chain));
		stack->chain = by_chain.items[stack->chain].otherwise;
	}
	return NULL;
}
