#include "report/summary.h"

#include <inttypes.h>

#include "core/catalog.h"
#include "core/text.h"
#include "report/unnamed.h"

#define MAX_MODULES_NAMED 3

/* Fewer samples without a name than this are not worth a remedy. */
#define MIN_UNNAMED_PERCENT 1

/* How many stacks ended in one module, for each reason. */
struct module_stack_ends {
	uint64_t stack_ends[STACK_END_COUNT];
};

struct summary_stage {
	struct stage stage;
	struct summary summary;
	uint32_t needed_bytes; /* the most that a truncated stack asked for */
	bool has_unknown_need; /* some truncated stack did not know how much */
	struct catalog names;  /* its own, so that a summary can outlive the pipeline's */
	VECTOR(struct module_stack_ends) ends_by_module; /* by the id of a module in @names */
	struct module_stack_ends dropped; /* the sum of those that were not worth keeping */
	uint64_t unmapped_ends;		  /* of the stacks without a module, those in no mapping */
	struct unnamed unnamed;
};

static bool keep_trigger(struct summary_stage *self, const struct trigger *trigger)
{
	struct summary_trigger kept = { .trigger = *trigger };

	if (trigger->id != self->summary.triggers.count)
		return true;
	return catalog_keep(&self->names, &kept.trigger.name) &&
	       vector_push(&self->summary.triggers, kept);
}

static bool count_end_in_module(struct summary_stage *self, const struct stack *stack)
{
	const char *path = stack->frames[stack->depth - 1]->module->path;
	const struct module *module = catalog_weak_module(&self->names, path, NULL);

	if (!module || !vector_extend(&self->ends_by_module, module->id + 1))
		return false;
	self->ends_by_module.items[module->id].stack_ends[stack->end]++;
	self->unmapped_ends += stack->end == STACK_NO_MODULE && strcmp(path, MODULE_UNKNOWN) == 0;
	return true;
}

static void count_methods(struct summary *summary, const struct stack *stack)
{
	uint32_t methods = 0;

	for (uint32_t i = 0; i < stack->depth; i++)
		methods |= BIT(stack->frames[i]->method);
	for (enum frame_method method = 0; method < FRAME_METHOD_COUNT; method++)
		summary->stacks_by_method[method] += methods >> method & 1;
}

static bool count_sample(struct summary_stage *self, const struct sample *sample)
{
	struct summary *summary = &self->summary;
	const struct stack *stack = &sample->stack;

	if (unlikely(stack_is_unsampled(stack)) && sample->trigger < summary->triggers.count) {
		summary->triggers.items[sample->trigger].unsampled += sample->period;
		summary->triggers.items[sample->trigger].weight += sample->period;
		return true;
	}
	summary->samples++;
	summary->stack_ends[stack->end]++;
	count_methods(summary, stack);
	if (stack->depth && unnamed_has_name(stack->frames[0]))
		summary->named_samples++;
	else if (stack->depth && !unnamed_count(&self->unnamed, stack))
		return false;
	if (sample->trigger < summary->triggers.count) {
		summary->triggers.items[sample->trigger].samples++;
		summary->triggers.items[sample->trigger].weight += sample->period;
	}
	if (stack->end == STACK_TRUNCATED) {
		self->needed_bytes = MAX(self->needed_bytes, stack->needed_bytes);
		self->has_unknown_need |= !stack->needed_bytes;
	}
	if ((stack->end == STACK_NO_RULE || stack->end == STACK_NO_MODULE) && stack->depth)
		return count_end_in_module(self, stack);
	return true;
}

/* Events that describe what was there before the recording began have no time, or an older one. */
static void note_time(struct summary *summary, const struct event *event)
{
	bool can_start = event->type == EVENT_HEADER || event->type == EVENT_SAMPLE;

	if (event->type == EVENT_HEADER) {
		summary->earlier_ns = summary_duration_ns(summary);
		summary->start_ns = summary->end_ns = 0;
	}
	if (can_start && event->time_ns &&
	    (!summary->start_ns || event->time_ns < summary->start_ns))
		summary->start_ns = event->time_ns;
	if (summary->start_ns)
		summary->end_ns = MAX(summary->end_ns, event->time_ns);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct summary_stage *self = container_of(stage, struct summary_stage, stage);

	note_time(&self->summary, event);
	switch (event->type) {
	case EVENT_HEADER:
		self->summary.header = event->header;
		TRY_ALLOC(catalog_keep_header(&self->names, &self->summary.header));
		break;
	case EVENT_TRIGGER:
		TRY_ALLOC(keep_trigger(self, &event->trigger));
		break;
	case EVENT_SAMPLE:
		TRY_ALLOC(count_sample(self, &event->sample));
		break;
	case EVENT_NAME:
		self->summary.named_samples += unnamed_take_name(&self->unnamed, event->frame);
		break;
	case EVENT_LOSS:
		self->summary.losses[event->loss.kind] += event->loss.count;
		break;
	case EVENT_END:
		self->summary.complete = true;
		break;
	default:
		break;
	}
	return stage_pass(stage, event);
}

static bool is_module_worth_keeping(const struct summary *summary,
				    const struct module_stack_ends *module_ends)
{
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		if (unnamed_is_worth_keeping(module_ends->stack_ends[end],
					     summary->stack_ends[end]))
			return true;
	}
	return false;
}

static void drop_minor_modules(struct summary_stage *self)
{
	vector_for_each(module_ends, &self->ends_by_module) {
		if (is_module_worth_keeping(&self->summary, module_ends)) {
			catalog_mark_module(self->names.modules.items[module_ends -
								      self->ends_by_module.items]);
			continue;
		}
		for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
			self->dropped.stack_ends[end] += module_ends->stack_ends[end];
		*module_ends = (struct module_stack_ends){ 0 };
	}
	catalog_sweep(&self->names);
}

static struct error *forget_frames(struct stage *stage)
{
	struct summary_stage *self = container_of(stage, struct summary_stage, stage);

	unnamed_forget_frames(&self->unnamed);
	drop_minor_modules(self);
	return NULL;
}

static void destroy(struct stage *stage)
{
	struct summary_stage *self = container_of(stage, struct summary_stage, stage);

	vector_deinit(&self->summary.triggers);
	vector_deinit(&self->ends_by_module);
	catalog_deinit(&self->names);
	unnamed_deinit(&self->unnamed);
	free(self);
}

struct stage *summary_stage_new(void)
{
	struct summary_stage *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->stage =
		(struct stage){ .take = take, .free = destroy, .forget_frames = forget_frames };
	if (catalog_keep_header(&self->names, &self->summary.header))
		return &self->stage;
	destroy(&self->stage);
	return NULL;
}

const struct summary *summary_of(const struct stage *stage)
{
	return &container_of(stage, struct summary_stage, stage)->summary;
}

/* Rounds so that 100.0% means all, and 0.0% means none. */
static void add_share(struct buffer *text, uint64_t part, uint64_t all)
{
	double percent = 100.0 * (double)part / (double)all;

	if (part && part < all)
		percent = MIN(MAX(percent, 0.1), 99.9);
	buffer_printf(text, "%.1f%%", percent);
}

/* Names the modules in which most stacks ended for this reason. */
static void add_modules_at_fault(const struct summary_stage *self, enum stack_end end,
				 struct buffer *text)
{
	struct culprit {
		uint64_t count;
		const char *path;
	};
	CLEANUP(vector_deinit) VECTOR(struct culprit) culprits = { 0 };

	for (size_t id = 0; id < self->ends_by_module.count; id++) {
		uint64_t count = self->ends_by_module.items[id].stack_ends[end];

		if (count &&
		    !vector_push(&culprits,
				 (struct culprit){ count, self->names.modules.items[id]->path }))
			text->failed = true;
	}
	vector_sort(&culprits, vector_compare_keys);
	for (size_t i = 0; i < MIN(culprits.count, MAX_MODULES_NAMED); i++) {
		const struct culprit *culprit = &culprits.items[culprits.count - 1 - i];

		buffer_text(text, i ? ", " : " in ");
		if (strcmp(culprit->path, MODULE_UNKNOWN) == 0)
			buffer_text(text, "unmapped memory");
		else
			text_escape(text, culprit->path);
		buffer_printf(text, " (%" PRIu64 ")", culprit->count);
	}
	if (self->dropped.stack_ends[end])
		buffer_text(text, culprits.count ? " and others" : " in many modules");
	else if (culprits.count > MAX_MODULES_NAMED)
		buffer_printf(text, " and %zu more", culprits.count - MAX_MODULES_NAMED);
}

static bool is_at_perf_limit(const struct header *header)
{
	return header->stack_bytes > 63 * KIB && strcmp(header->backend, "perf") == 0;
}

/* If the stack fitted the limit and was copied whole, the rest of it lies somewhere else. */
static void add_copy_advice(const struct summary_stage *self, struct buffer *text)
{
	const struct header *header = &self->summary.header;
	uint64_t enough = align_up(self->needed_bytes, SNAPSHOT_PAGE_SIZE);

	if (self->summary.losses[LOSS_STACK_BYTES] && enough <= header->stack_bytes)
		buffer_text(text, "; copies were cut short under overload");
	else if (is_at_perf_limit(header))
		buffer_text(text, "; perf events copy at most 64 KiB of one stack, and "
				  "--backend bpf has no such limit");
	else if (enough > SNAPSHOT_MAX_BYTES)
		buffer_printf(text,
			      "; the deepest needs %" PRIu64 " bytes, and the limit is "
			      "--call-graph dwarf,%zu",
			      enough, SNAPSHOT_MAX_BYTES);
	else if (self->needed_bytes > header->stack_bytes)
		buffer_printf(text, "; record with --call-graph dwarf,%" PRIu64, enough);
	else if (!self->has_unknown_need)
		buffer_printf(text, "; they go on in another stack, which %s",
			      strcmp(header->backend, "perf") == 0 ? "only --backend bpf copies"
								   : "was not found");
	else if (header->stack_bytes == SNAPSHOT_MAX_BYTES)
		buffer_text(text, "; for a fibre, record with --call-graph dwarf,1048576 or more");
	else
		buffer_text(text, "; record with a larger --call-graph dwarf,BYTES");
}

static void explain_end(const struct summary_stage *self, enum stack_end end, struct buffer *text)
{
	static const char *const causes[STACK_END_COUNT] = {
		[STACK_TRUNCATED] = "the copy of the stack ended first",
		[STACK_DEPTH_LIMIT] = "deeper than --max-stack",
		[STACK_UNREADABLE] = "a page of the stack could not be copied",
		[STACK_NO_MODULE] = "the right build of the code was not found",
		[STACK_NO_RULE] = "nothing says how to unwind",
	};
	uint64_t count = self->summary.stack_ends[end];
	const char *cause = causes[end];

	if (end == STACK_NO_RULE && text_starts_with(self->summary.header.recorder, "simpleperf"))
		cause = "the chain ends before a known root";
	if (end == STACK_NO_MODULE && self->unmapped_ends == count)
		cause = "the last address is";
	else if (end == STACK_NO_MODULE && self->unmapped_ends)
		cause = "no code, or only another build of it, was found";
	buffer_printf(text, "  %s: %" PRIu64 " (", stack_end_name(end), count);
	add_share(text, count, self->summary.samples);
	buffer_printf(text, "), %s", cause);
	if (end == STACK_TRUNCATED)
		add_copy_advice(self, text);
	add_modules_at_fault(self, end, text);
	buffer_u8(text, '\n');
}

static void explain_stacks(const struct summary_stage *self, struct buffer *text)
{
	const struct summary *summary = &self->summary;
	uint64_t whole = summary->stack_ends[STACK_ROOT] + summary->stack_ends[STACK_KERNEL_ONLY];

	if (summary->header.lacks_stack_ends)
		return;
	buffer_text(text, "Whole stacks: ");
	add_share(text, whole, summary->samples);
	buffer_printf(text, " (%" PRIu64 " of %" PRIu64 ")\n", whole, summary->samples);
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		if (summary->stack_ends[end] && !stack_end_is_whole(end))
			explain_end(self, end, text);
	}
}

static void explain_names(const struct summary_stage *self, struct buffer *text)
{
	uint64_t all = self->summary.samples, named = self->summary.named_samples;

	buffer_text(text, "Named samples: ");
	add_share(text, named, all);
	buffer_printf(text, " (%" PRIu64 " of %" PRIu64 ")\n", named, all);
	if (100 * (all - named) >= MIN_UNNAMED_PERCENT * all)
		unnamed_explain(&self->unnamed, text);
}

static void explain_unsampled(const struct summary *summary, struct buffer *text)
{
	vector_for_each(each, &summary->triggers) {
		if (!each->unsampled)
			continue;
		buffer_text(text, "Not sampled: ");
		add_share(text, each->unsampled, each->weight);
		buffer_text(text, " of ");
		text_escape(text, each->trigger.name);
		buffer_text(text, ", the row " NAME_UNSAMPLED "; ");
		buffer_text(text, strcmp(summary->header.backend, "bpf") == 0
					  ? "no clock sees the time that a thread takes to wake\n"
					  : "only BPF sees the threads that end within a period, "
					    "and only privileges the kernel\n");
	}
}

static bool has_kind(const struct summary *summary, enum trigger_kind kind)
{
	vector_for_each(each, &summary->triggers) {
		if (each->trigger.kind == kind)
			return true;
	}
	return false;
}

/* Any machine misses a tick now and then, as when its host takes a page fault. */
static bool is_worth_telling(const struct summary *summary, enum loss_kind kind)
{
	const uint64_t min_missed_ticks = 100, samples_per_missed_tick = 50;

	if (kind != LOSS_MISSED_TICKS)
		return summary->losses[kind];
	return summary->losses[kind] >=
	       MAX(min_missed_ticks, summary->samples / samples_per_missed_tick);
}

static void explain_losses(const struct summary *summary, struct buffer *text)
{
	static const struct {
		const char *what, *advice;
		const char *with_waits; /* replaces the advice, since -F does not apply to waits */
	} kinds[LOSS_KIND_COUNT] = {
		[LOSS_SAMPLES] = { "Lost samples", "a lower -F would help",
				   "they came faster than they could be unwound" },
		[LOSS_STACK_BYTES] = { "Stacks cut short to spare the buffer",
				       "a lower -F would help",
				       "too many came at once, but their time is kept" },
		[LOSS_RECORDS] = { "Lost records of mappings and threads",
				   "some frames may lack their module" },
		[LOSS_THROTTLES] = { "Times that the kernel paused sampling",
				     "lower -F, or raise kernel.perf_event_max_sample_rate" },
		[LOSS_32_BIT_CALLERS] = { "Samples of 32-bit code, which was not unwound",
					  "they have only their innermost function" },
		[LOSS_SKIPPED_HITS] = { "Hits that the kernel skipped while a BPF program ran",
					"some may be other processes'" },
		[LOSS_SWITCHES] = { "Lost records of context switches",
				    "samples are not affected" },
		[LOSS_MISSED_TICKS] = { "Ticks that the kernel's timer missed",
					"a lower -F may help" },
		[LOSS_RETURNS] = { "Calls that were not seen to return",
				   "they threw, were still running, or left by a jump that "
				   "has no probe" },
		[LOSS_FREES] = { "Frees that may have been missed",
				 "so many samples of " TRIGGER_NAME_LIVE_BLOCKS " may be no leak" },
		[LOSS_LIVE_BLOCKS] = { "Allocations that " TRIGGER_NAME_LIVE_BLOCKS " leaves out",
				       "too many were live, so raise --heap-interval" },
	};

	for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++) {
		const char *advice =
			has_kind(summary, TRIGGER_WAITS) ? kinds[kind].with_waits : NULL;

		if (kinds[kind].with_waits && has_kind(summary, TRIGGER_ALLOCATIONS))
			advice = "a larger --heap-interval would help";
		else if (kinds[kind].with_waits && has_kind(summary, TRIGGER_CALLS))
			advice = "--min-block would help";
		if (is_worth_telling(summary, kind))
			buffer_printf(text, "%s: %" PRIu64 "; %s\n", kinds[kind].what,
				      summary->losses[kind], advice ?: kinds[kind].advice);
	}
}

void summary_explain_methods(const struct summary *summary, struct buffer *text)
{
	static const char *const fallbacks[FRAME_METHOD_COUNT] = {
		[FOUND_BY_FRAME_POINTER] = "frame pointer",
		[FOUND_BY_ANALYSIS] = "code analysis",
	};

	for (enum frame_method method = 0; method < FRAME_METHOD_COUNT; method++) {
		uint64_t count = summary->stacks_by_method[method];

		if (!count || !fallbacks[method])
			continue;
		buffer_printf(text, "Stacks with a frame found by %s: ", fallbacks[method]);
		add_share(text, count, summary->samples);
		buffer_printf(text, " (%" PRIu64 "); `script -F +method` marks them\n", count);
	}
}

void summary_explain(const struct stage *stage, struct buffer *text)
{
	const struct summary_stage *self = container_of(stage, struct summary_stage, stage);

	if (self->summary.samples) {
		explain_stacks(self, text);
		explain_names(self, text);
	}
	explain_unsampled(&self->summary, text);
	explain_losses(&self->summary, text);
}
