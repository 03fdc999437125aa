#include "pipeline/replay/filter.h"

#include <errno.h>
#include <inttypes.h>

#include "core/text.h"

#define HAVE_LENGTHS \
	"only waits (record --off-cpu) and calls (record -e duration:FILE:FUNCTION) have them"

struct filter {
	struct stage stage;
	struct filter_options options;
	uint32_t max_stack;
	range_list pids, tids, cpus, times;
	struct closed_range lengths;
	struct notes *notes;
	uint64_t left_out_count;
	bool has_passed_any;

	VECTOR(uint32_t) triggers; /* by id: the new id plus one, or 0 if it is not chosen */
	uint32_t chosen_count;
	bool has_lengths; /* some chosen trigger has */
	struct buffer trigger_names;
	struct buffer text;
};

static bool list_has(const char *list, const char *name)
{
	return text_list_has(list, name, strlen(name));
}

static bool list_has_event(const char *list, const char *name)
{
	const char *modifiers = strrchr(name, ':');

	return list_has(list, name) || (modifiers && text_list_has(list, name, modifiers - name));
}

static bool list_has_module(const char *list, const struct module *module)
{
	return list_has(list, module->path) || list_has(list, text_basename(module->path));
}

static bool list_has_module_of(const char *list, const struct frame *frame)
{
	/* Only its symbol says which of the kernel's modules a frame is in. */
	return list_has_module(list, frame->symbol ? frame->symbol->module : frame->module) ||
	       (frame->language && list_has_module(list, frame->module));
}

/* Reports show time in a runtime's dispatch as the own time of the function that it runs. */
static bool list_has_module_of_leaf(const char *list, const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];

		if ((!i || frame->language) && list_has_module_of(list, frame))
			return true;
		if (frame->machinery < MACHINERY_DISPATCH)
			break;
	}
	return false;
}

static bool list_has_lock(struct filter *filter, const char *list, const struct wait_lock *lock)
{
	const char *variable = symbol_label(lock->symbol);
	struct buffer *text = &filter->text;

	if (!lock->address)
		return false;
	text->size = 0;
	buffer_printf(text, "0x%" PRIx64, lock->address);
	if (list_has(list, buffer_string(text)) || (variable && list_has(list, variable)))
		return true;
	text->size = 0;
	if (lock->symbol)
		wait_lock_add_place(text, lock);
	return lock->symbol && list_has(list, buffer_string(text));
}

static bool is_in_scope(const struct filter *filter, const struct event *event, uint32_t cpu)
{
	return range_list_holds(&filter->pids, event->pid) &&
	       range_list_holds(&filter->tids, event->tid) &&
	       range_list_holds(&filter->cpus, cpu) &&
	       range_list_holds(&filter->times, event->time_ns);
}

static bool is_chosen(struct filter *filter, const struct event *event)
{
	const struct filter_options *options = &filter->options;
	const struct sample *sample = &event->sample;

	if (options->comms && !list_has(options->comms, sample->comm))
		return false;
	if (options->dsos && !list_has_module_of_leaf(options->dsos, &sample->stack))
		return false;
	if (options->locks && !list_has_lock(filter, options->locks, &sample->lock))
		return false;
	if (sample->length.ns &&
	    (sample->length.ns < filter->lengths.first || sample->length.ns > filter->lengths.last))
		return false;
	return is_in_scope(filter, event, sample->cpu);
}

static bool chooses_triggers(const struct filter *filter)
{
	return filter->options.events || filter_needs_lengths(&filter->options);
}

static struct error *take_sample(struct filter *filter, struct event *event)
{
	struct sample *sample = &event->sample;

	if (chooses_triggers(filter)) {
		if (sample->trigger >= filter->triggers.count ||
		    !filter->triggers.items[sample->trigger])
			return NULL;
		sample->trigger = filter->triggers.items[sample->trigger] - 1;
	}
	stack_skip(&sample->stack, filter->options.skip);
	stack_limit(&sample->stack, filter->max_stack);
	if (!is_chosen(filter, event)) {
		filter->left_out_count++;
		return NULL;
	}
	filter->has_passed_any = true;
	return stage_pass(&filter->stage, event);
}

static struct error *choose_trigger(struct filter *filter, struct event event)
{
	const struct filter_options *options = &filter->options;
	struct trigger *trigger = &event.trigger;

	buffer_text(&filter->trigger_names, filter->trigger_names.size ? ", " : "");
	buffer_text(&filter->trigger_names, trigger->name);
	if (options->events && !list_has_event(options->events, trigger->name))
		return NULL;
	if (length_is_known_for(trigger))
		filter->has_lengths = true;
	else if (filter_needs_lengths(options) && !options->keeps_cpu_time)
		return options->events
			       ? error_new(EINVAL, "the event %s has no lengths; " HAVE_LENGTHS,
					   trigger->name)
			       : NULL;
	TRY_ALLOC(vector_extend(&filter->triggers, (size_t)trigger->id + 1));
	filter->triggers.items[trigger->id] = filter->chosen_count + 1;
	trigger->id = filter->chosen_count++;
	return stage_pass(&filter->stage, &event);
}

static struct error *filter_take(struct stage *stage, struct event *event)
{
	struct filter *filter = container_of(stage, struct filter, stage);

	if (event->type == EVENT_SAMPLE)
		return take_sample(filter, event);
	if (event->type == EVENT_SWITCH && !is_in_scope(filter, event, event->context_switch.cpu))
		return NULL;
	if (event->type == EVENT_TRIGGER && chooses_triggers(filter))
		return choose_trigger(filter, *event);
	return stage_pass(stage, event);
}

static struct error *filter_finish(struct stage *stage)
{
	struct filter *filter = container_of(stage, struct filter, stage);
	const char *names =
		filter->trigger_names.size ? buffer_string(&filter->trigger_names) : "none";

	TRY_ALLOC(!filter->text.failed);
	if (filter->left_out_count && !filter->has_passed_any)
		notes_add(filter->notes,
			  "no sample matches the filters, which left out all %" PRIu64,
			  filter->left_out_count);
	if (filter->options.events && !filter->chosen_count)
		return error_new(ENOENT, "the recording has no event '%s'; it has %s",
				 filter->options.events, names);
	if (filter_needs_lengths(&filter->options) && !filter->has_lengths)
		return error_new(ENOENT,
				 "no event has lengths; " HAVE_LENGTHS ", and the recording has %s",
				 names);
	return NULL;
}

static void filter_free(struct stage *stage)
{
	struct filter *filter = container_of(stage, struct filter, stage);

	vector_deinit(&filter->pids);
	vector_deinit(&filter->tids);
	vector_deinit(&filter->cpus);
	vector_deinit(&filter->times);
	vector_deinit(&filter->triggers);
	buffer_deinit(&filter->trigger_names);
	buffer_deinit(&filter->text);
	free(filter);
}

static struct error *parse_length(const char *option, const char *text, uint64_t *ns)
{
	if (!text || length_parse(text, ns))
		return NULL;
	return error_new(EINVAL,
			 "%s takes microseconds, or a time such as 500ns, 10ms or 1.5s, not '%s'",
			 option, text);
}

static struct error *parse_lengths(const struct filter_options *options,
				   struct closed_range *lengths)
{
	*lengths = (struct closed_range){ 0, UINT64_MAX };
	TRY(parse_length("--min-block", options->min_length, &lengths->first));
	TRY(parse_length("--max-block", options->max_length, &lengths->last));
	if (!lengths->last)
		return error_new(EINVAL, "--max-block takes a time above 0");
	if (lengths->first > lengths->last)
		return error_new(EINVAL,
				 "--min-block is above --max-block, so nothing would be left");
	return NULL;
}

struct error *filter_stage_new(const struct filter_options *options, uint32_t max_stack,
			       struct closed_range span, struct notes *notes, struct stage **stage)
{
	OWNED(stage_free)
	struct stage *made = STAGE_NEW(struct filter, { filter_take, filter_finish, filter_free },
				       *options, max_stack, .notes = notes);
	struct filter *filter = (struct filter *)made;

	TRY_ALLOC(made);
	TRY(range_list_parse_ids(&filter->pids, "--pid", options->pids));
	TRY(range_list_parse_ids(&filter->tids, "--tid", options->tids));
	TRY(range_list_parse_ids(&filter->cpus, "--cpu", options->cpus));
	TRY(range_list_parse_times(&filter->times, options->times, span));
	TRY(parse_lengths(options, &filter->lengths));
	*stage = TAKE(made);
	return NULL;
}

struct error *filter_check(const struct filter_options *options)
{
	OWNED(stage_free) struct stage *stage = NULL;

	return filter_stage_new(options, 0, (struct closed_range){ 0 }, NULL, &stage);
}

bool filter_needs_lengths(const struct filter_options *options)
{
	return options->min_length || options->max_length || options->wants_only_lengths;
}

bool filter_needs_span(const struct filter_options *options)
{
	return options->times && strchr(options->times, '%');
}
