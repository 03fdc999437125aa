#include "report/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <regex.h>

#include "report/functions.h"
#include "report/machinery.h"
#include "report/waits.h"

enum {
	HAS_FOCUS = 1,
	HAS_IGNORED = 2,
	IS_JUDGED = 4,
};

struct pattern {
	regex_t regex;
	bool is_set;
};

/* What becomes of a chain. */
struct chain_result {
	uint32_t chain; /* with only the frames that are kept */
	uint8_t marks;
	bool has_hidden_leaf;
};

struct selector {
	const struct selection *selection;
	struct profile *profile;
	struct pattern focus, ignore;
	struct functions functions;
	bool keeps_only_waits;
	VECTOR(uint8_t) function_marks;
	VECTOR(struct chain_result) results; /* by chain */
	VECTOR(uint32_t) survivors;	     /* by a stack's old index: its new one plus one */
};

static struct error *pattern_init(struct pattern *pattern, const char *option, const char *text)
{
	int code = text ? regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB) : 0;
	char reason[128];

	pattern->is_set = text && !code;
	if (!code)
		return NULL;
	TRY_ALLOC(code != REG_ESPACE);
	regerror(code, &pattern->regex, reason, sizeof(reason));
	return error_new(EINVAL, "%s takes a regular expression, and '%s' is none: %s", option,
			 text, reason);
}

static bool pattern_matches(const struct pattern *pattern, const char *name)
{
	return pattern->is_set && regexec(&pattern->regex, name, 0, NULL, 0) == 0;
}

static struct error *compile(struct selector *selector)
{
	TRY(pattern_init(&selector->focus, "--focus", selector->selection->focus));
	return pattern_init(&selector->ignore, "--ignore", selector->selection->ignore);
}

static void selector_deinit(struct selector *selector)
{
	if (selector->focus.is_set)
		regfree(&selector->focus.regex);
	if (selector->ignore.is_set)
		regfree(&selector->ignore.regex);
	functions_deinit(&selector->functions);
	vector_deinit(&selector->function_marks);
	vector_deinit(&selector->results);
	vector_deinit(&selector->survivors);
}

struct error *selection_check(const struct selection *selection)
{
	CLEANUP(selector_deinit) struct selector selector = { selection };

	return compile(&selector);
}

static struct error *mark_frame(struct selector *selector, const struct frame *frame,
				uint8_t *marks)
{
	uint32_t count;
	const uint32_t *numbers = functions_of_frame(&selector->functions, frame, &count);

	TRY_ALLOC(numbers &&
		  vector_extend(&selector->function_marks, selector->functions.all.count));
	for (uint32_t i = 0; i < count; i++) {
		uint8_t *known = &selector->function_marks.items[numbers[i]];
		const char *name = selector->functions.all.items[numbers[i]].name;

		if (!*known)
			*known = IS_JUDGED | pattern_matches(&selector->focus, name) * HAS_FOCUS |
				 pattern_matches(&selector->ignore, name) * HAS_IGNORED;
		*marks |= *known;
	}
	return NULL;
}

/* A chain comes after its parent, so one pass settles them all. */
static struct error *settle_chains(struct selector *selector)
{
	struct chains *chains = &selector->profile->chains;
	uint32_t kinds = selector->selection->kinds ?: UINT32_MAX;
	uint32_t languages = selector->selection->languages ?: UINT32_MAX;
	size_t count = chains->nodes.count;

	TRY_ALLOC(vector_extend(&selector->results, count + 1));
	for (uint32_t chain = 1; chain <= count; chain++) {
		const struct frame *frame = profile_frame_of(selector->profile, chain);
		struct chain_result result =
			selector->results.items[chains_node(chains, chain)->parent];

		TRY(mark_frame(selector, frame, &result.marks));
		if ((kinds & BIT(frame->kind) && languages & BIT(frame->language)) ||
		    wait_frame_is_label(frame)) {
			result.chain = chains_extend(chains, result.chain, frame->id);
			TRY_ALLOC(result.chain != CHAIN_EMPTY);
		}
		result.has_hidden_leaf = selector->selection->hidden_leaves & BIT(frame->kind);
		selector->results.items[chain] = result;
	}
	return NULL;
}

static bool is_in_focus(const struct selector *selector, uint8_t marks)
{
	return !(marks & HAS_IGNORED) && (!selector->focus.is_set || (marks & HAS_FOCUS));
}

static bool is_kept(const struct selector *selector, struct chain_result result)
{
	if (selector->selection->languages && result.chain == CHAIN_EMPTY)
		return false;
	return !result.has_hidden_leaf && is_in_focus(selector, result.marks);
}

static void keep_stacks(struct selector *selector)
{
	struct profile *profile = selector->profile;
	size_t kept = 0;

	vector_for_each(event, &profile->events)
		event->cost = (struct cost){ 0 };
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct profile_stack stack = profile->stacks.items[i];
		struct chain_result result = selector->results.items[stack.chain];

		if (!is_kept(selector, result) ||
		    (selector->keeps_only_waits && !profile_context_of(profile, &stack)->is_wait))
			continue;
		stack.chain = result.chain;
		cost_add(&profile->events.items[profile_context_of(profile, &stack)->event].cost,
			 stack.cost);
		profile->stacks.items[kept++] = stack;
		selector->survivors.items[i] = kept;
	}
	profile->stacks.count = kept;
	profile->chains_with_machinery.count = 0;
}

/* For a vector of single samples, each of which has the index of its stack. */
#define KEEP_SAMPLES(samples, survivors)                                     \
	do {                                                                 \
		size_t kept = 0;                                             \
                                                                             \
		vector_for_each(each, samples) {                             \
			uint32_t survivor = (survivors)->items[each->stack]; \
                                                                             \
			each->stack = survivor - 1;                          \
			if (survivor)                                        \
				(samples)->items[kept++] = *each;            \
		}                                                            \
		(samples)->count = kept;                                     \
	} while (0)

static bool has_waits(const struct profile *profile)
{
	vector_for_each(context, &profile->contexts) {
		if (context->is_wait)
			return true;
	}
	return false;
}

static struct error *narrow(const struct selection *selection, struct profile *profile)
{
	CLEANUP(selector_deinit)
	struct selector selector = {
		.selection = selection,
		.profile = profile,
		.functions = { profile->catalog, FUNCTIONS_BY_NAME, selection->no_inline },
		.keeps_only_waits = selection->prefers_waits && has_waits(profile),
	};

	if (!selection->focus && !selection->ignore && !selection->kinds && !selection->languages &&
	    !selection->hidden_leaves && !selector.keeps_only_waits)
		return NULL;
	TRY(compile(&selector));
	TRY(settle_chains(&selector));
	TRY_ALLOC(vector_extend(&selector.survivors, profile->stacks.count));
	keep_stacks(&selector);
	KEEP_SAMPLES(&profile->moments, &selector.survivors);
	KEEP_SAMPLES(&profile->lengths, &selector.survivors);
	/* Only a user stack can be broken. */
	if (selection->kinds == SELECTION_KERNEL_KINDS) {
		vector_for_each(context, &profile->contexts)
			context->end = STACK_KERNEL_ONLY;
	}
	return NULL;
}

/* Languages come last, since it takes the machinery to tell a replaced call from recursion. */
struct error *selection_apply(const struct selection *selection, struct profile *profile)
{
	struct selection any_language = *selection;

	any_language.languages = 0;
	TRY(narrow(&any_language, profile));
	if (!selection->shows_machinery)
		TRY(machinery_hide(profile));
	return narrow(&(struct selection){ .languages = selection->languages }, profile);
}

struct selection_stage {
	struct stage stage;
	struct selector selector;
	struct notes *notes;
	uint64_t left_out_count;
	bool has_passed_any;
};

static struct error *take(struct stage *stage, struct event *event)
{
	struct selection_stage *self = container_of(stage, struct selection_stage, stage);
	struct selector *selector = &self->selector;
	uint8_t marks = 0;

	if (event->type == EVENT_NAME)
		functions_forget_frame(&selector->functions, event->frame);
	if (event->type != EVENT_SAMPLE || (!selector->focus.is_set && !selector->ignore.is_set))
		return stage_pass(stage, event);
	for (uint32_t i = 0; i < event->sample.stack.depth; i++)
		TRY(mark_frame(selector, event->sample.stack.frames[i], &marks));
	if (!is_in_focus(selector, marks)) {
		self->left_out_count++;
		return NULL;
	}
	self->has_passed_any = true;
	return stage_pass(stage, event);
}

static struct error *finish(struct stage *stage)
{
	const struct selection_stage *self = container_of(stage, struct selection_stage, stage);

	if (self->left_out_count && !self->has_passed_any)
		notes_add(self->notes, "no sample matches the filters, which left out all %" PRIu64,
			  self->left_out_count);
	return NULL;
}

static void free_stage(struct stage *stage)
{
	struct selection_stage *self = container_of(stage, struct selection_stage, stage);

	selector_deinit(&self->selector);
	free(self);
}

struct error *selection_stage_new(const struct selection *selection, struct catalog *catalog,
				  struct notes *notes, struct stage **stage)
{
	struct selector selector = { selection, .functions = { catalog, FUNCTIONS_BY_NAME,
							       selection->no_inline } };
	OWNED(stage_free)
	struct stage *made =
		STAGE_NEW(struct selection_stage, { take, finish, free_stage }, selector, notes);

	TRY_ALLOC(made);
	TRY(compile(&container_of(made, struct selection_stage, stage)->selector));
	*stage = TAKE(made);
	return NULL;
}
