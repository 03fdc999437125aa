#include "pipeline/replay/filter.h"

#include <errno.h>
#include <inttypes.h>

#include "core/number.h"
#include "core/text.h"
#include "pipeline/replay/time_ranges.h"

struct id_range {
	uint64_t first, last;
};

/* An empty one holds every id. */
typedef VECTOR(struct id_range) id_ranges;

struct filter {
	struct stage stage;
	struct filter_options options;
	uint32_t max_stack;
	id_ranges pids, tids, cpus;
	struct time_ranges times;
	struct notes *notes;
	uint64_t left_out_count;
	bool has_passed_any;

	VECTOR(uint32_t) triggers; /* by id: the new id plus one, or 0 if it is not chosen */
	uint32_t chosen_count;
	struct buffer trigger_names;
};

static struct error *parse_ids(id_ranges *ids, const char *option, const char *list)
{
	for (const char *rest = list; rest; rest = *rest ? rest + 1 : NULL) {
		struct id_range range;

		if (!number_take_range(&rest, &range.first, &range.last) || (*rest && *rest != ','))
			return error_new(EINVAL, "%s takes numbers such as 1,4-6, not '%s'", option,
					 list);
		TRY_ALLOC(vector_push(ids, range));
	}
	return NULL;
}

static bool ids_hold(const id_ranges *ids, uint32_t id)
{
	vector_for_each(range, ids) {
		if (id >= range->first && id <= range->last)
			return true;
	}
	return !ids->count;
}

static bool list_has(const char *list, const char *name)
{
	return text_list_has(list, name, strlen(name));
}

static bool list_has_event(const char *list, const char *name)
{
	const char *modifiers = strrchr(name, ':');

	return list_has(list, name) || (modifiers && text_list_has(list, name, modifiers - name));
}

static bool list_has_module_of(const char *list, const struct frame *frame)
{
	/* Only its symbol says which of the kernel's modules a frame is in. */
	const char *path = (frame->symbol ? frame->symbol->module : frame->module)->path;

	return list_has(list, path) || list_has(list, text_basename(path));
}

static bool is_in_scope(const struct filter *filter, const struct event *event, uint32_t cpu)
{
	return ids_hold(&filter->pids, event->pid) && ids_hold(&filter->tids, event->tid) &&
	       ids_hold(&filter->cpus, cpu) && time_ranges_hold(&filter->times, event->time_ns);
}

static bool is_chosen(const struct filter *filter, const struct event *event)
{
	const struct filter_options *options = &filter->options;
	const struct sample *sample = &event->sample;

	if (options->comms && !list_has(options->comms, sample->comm))
		return false;
	if (options->dsos &&
	    (!sample->stack.depth || !list_has_module_of(options->dsos, sample->stack.frames[0])))
		return false;
	return is_in_scope(filter, event, sample->cpu);
}

static struct error *take_sample(struct filter *filter, struct event *event)
{
	struct sample *sample = &event->sample;

	if (filter->options.events) {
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
	struct trigger *trigger = &event.trigger;

	buffer_text(&filter->trigger_names, filter->trigger_names.size ? ", " : "");
	buffer_text(&filter->trigger_names, trigger->name);
	if (!list_has_event(filter->options.events, trigger->name))
		return NULL;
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
	if (event->type == EVENT_TRIGGER && filter->options.events)
		return choose_trigger(filter, *event);
	return stage_pass(stage, event);
}

static struct error *filter_finish(struct stage *stage)
{
	struct filter *filter = container_of(stage, struct filter, stage);

	if (filter->left_out_count && !filter->has_passed_any)
		notes_add(filter->notes,
			  "no sample matches the filters, which left out all %" PRIu64,
			  filter->left_out_count);
	if (!filter->options.events || filter->chosen_count)
		return NULL;
	return error_new(
		ENOENT, "the recording has no event '%s'; it has %s", filter->options.events,
		filter->trigger_names.size ? buffer_string(&filter->trigger_names) : "none");
}

static void filter_free(struct stage *stage)
{
	struct filter *filter = container_of(stage, struct filter, stage);

	vector_deinit(&filter->pids);
	vector_deinit(&filter->tids);
	vector_deinit(&filter->cpus);
	time_ranges_deinit(&filter->times);
	vector_deinit(&filter->triggers);
	buffer_deinit(&filter->trigger_names);
	free(filter);
}

struct error *filter_stage_new(const struct filter_options *options, uint32_t max_stack,
			       struct filter_span span, struct notes *notes, struct stage **stage)
{
	OWNED(stage_free)
	struct stage *made = STAGE_NEW(struct filter, { filter_take, filter_finish, filter_free },
				       *options, max_stack, .notes = notes);
	struct filter *filter = (struct filter *)made;

	TRY_ALLOC(made);
	TRY(parse_ids(&filter->pids, "--pid", options->pids));
	TRY(parse_ids(&filter->tids, "--tid", options->tids));
	TRY(parse_ids(&filter->cpus, "--cpu", options->cpus));
	if (options->times)
		TRY(time_ranges_parse(&filter->times, options->times));
	if (filter->times.is_relative)
		time_ranges_resolve(&filter->times, span.first_ns, span.last_ns);
	*stage = TAKE(made);
	return NULL;
}

struct error *filter_check(const struct filter_options *options)
{
	OWNED(stage_free) struct stage *stage = NULL;

	return filter_stage_new(options, 0, (struct filter_span){ 0 }, NULL, &stage);
}

bool filter_needs_span(const struct filter_options *options)
{
	return options->times && strchr(options->times, '%');
}
