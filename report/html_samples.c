#include "report/html_samples.h"

#include <inttypes.h>

#include "report/json.h"
#include "report/summary.h"

/* The page's times are the profile's, in microseconds, plus @lead_us. */
struct span {
	uint64_t lead_us; /* by which a wait or a call began before the profile did */
	uint64_t start_us, end_us;
};

/* A wait or a timed call reaches back from its sample. */
static uint64_t reach_us(const struct profile *profile, const struct profile_moment *moment)
{
	const struct profile_stack *stack = &profile->stacks.items[moment->stack];
	bool has_length = profile_context_of(profile, stack)->is_wait ||
			  profile_event_of(profile, stack)->kind == TRIGGER_CALLS;

	return has_length ? moment->weight / NS_PER_US : 0;
}

/* The recording's, since a stall can be at either end. An excerpt has only its samples to go by. */
static struct span find_span(const struct view *view)
{
	const struct profile *profile = view->profile;
	int64_t first_us = INT64_MAX, last_us = 0, lead_us;

	if (!profile->moments.count)
		return (struct span){ 0 };
	vector_for_each(moment, &profile->moments) {
		int64_t time_us = (int64_t)(moment->time_ns / NS_PER_US);

		first_us = MIN(first_us, time_us - (int64_t)reach_us(profile, moment));
		last_us = MAX(last_us, time_us);
	}
	if (!view->options->html.is_excerpt) {
		uint64_t duration_us = summary_duration_ns(summary_of(view->summary)) / NS_PER_US;

		first_us = MIN(first_us, 0);
		last_us = MAX(last_us, (int64_t)duration_us);
	}
	lead_us = MAX(-first_us, 0);
	return (struct span){ lead_us, first_us + lead_us, last_us + lead_us };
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

static const char *role_of(const struct profile_event *event)
{
	if (event->kind == TRIGGER_WAITS)
		return "waits";
	if (event->kind == TRIGGER_CALLS)
		return "calls";
	if (strcmp(event->name, PROFILE_WALL_EVENT) == 0)
		return "wall";
	if (event->kind != TRIGGER_CLOCK && event->kind != TRIGGER_CYCLES)
		return "other";
	return event->unit == UNIT_NANOSECONDS ? "clock" : "cycles";
}

/* Locks are numbered in the order of their first contexts. */
static void add_locks(const struct profile *profile, struct buffer *json)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	uint32_t count = 0;

	buffer_text(json, ",\n\"locks\":[");
	vector_for_each(context, &profile->contexts) {
		if (context->lock_number <= count)
			continue;
		json_separate(json, count++);
		name.size = 0;
		wait_lock_add_name(&name, &context->lock);
		buffer_u8(json, '[');
		json_string_for_page(json, buffer_string(&name));
		buffer_printf(json, ",%" PRIu32 "]", context->pid);
	}
	buffer_u8(json, ']');
	json->failed |= name.failed;
}

void html_samples_add_names(const struct view *view, struct buffer *json)
{
	const struct profile *profile = view->profile;
	struct span span = find_span(view);

	buffer_printf(json, ",\"spanUs\":[%" PRIu64 ",%" PRIu64 "]", span.start_us, span.end_us);
	add_scales(json, "timeScales", UNIT_NANOSECONDS);
	buffer_text(json, ",\n\"events\":[");
	vector_for_each(event, &profile->events) {
		json_separate(json, event - profile->events.items);
		buffer_text(json, "{\"name\":");
		json_string_for_page(json, event->name);
		buffer_printf(json, ",\"role\":\"%s\",\"samples\":%" PRIu64, role_of(event),
			      event->cost.samples);
		add_scales(json, "scales", event->unit);
		buffer_u8(json, '}');
	}
	buffer_text(json, "],\n\"contexts\":[");
	vector_for_each(context, &profile->contexts) {
		json_separate(json, context - profile->contexts.items);
		buffer_u8(json, '[');
		json_string_for_page(json, context->comm);
		buffer_printf(json, ",%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%d,%" PRIu32 "]",
			      context->pid, context->tid, context->event, context->is_wait,
			      context->lock_number);
	}
	buffer_u8(json, ']');
	add_locks(profile, json);
}

/* Like numbers compress best side by side, so each field is a column of its own. */
static void add_stacks(const struct profile *profile, const struct html_tree *tree,
		       struct buffer *numbers)
{
	buffer_varint(numbers, profile->stacks.count);
	vector_for_each(stack, &profile->stacks)
		buffer_varint(numbers, stack->context);
	buffer_varint(numbers, tree->has_machinery);
	vector_for_each(place, &tree->calls.places)
		buffer_varint(numbers, tree->ranks.items[place->leaf]);
}

static void add_totals(const struct profile *profile, struct buffer *numbers)
{
	vector_for_each(stack, &profile->stacks)
		buffer_varint(numbers, stack->cost.samples);
	vector_for_each(stack, &profile->stacks)
		buffer_varint(numbers, stack->cost.weight);
}

static void add_moments(const struct profile *profile, struct span span, struct buffer *numbers)
{
	uint64_t last_us = 0, next_stack = 0;

	vector_for_each(moment, &profile->moments) {
		uint64_t time_us = moment->time_ns / NS_PER_US + span.lead_us;

		buffer_zigzag(numbers, (int64_t)(time_us - last_us));
		last_us = time_us;
	}
	/* Stacks are numbered as they first appear, so 0 can stand for the next. */
	vector_for_each(moment, &profile->moments) {
		bool is_next = moment->stack == next_stack;

		buffer_varint(numbers, is_next ? 0 : (uint64_t)moment->stack + 1);
		next_stack += is_next;
	}
	vector_for_each(moment, &profile->moments)
		buffer_varint(numbers, moment->weight);
}

void html_samples_add_numbers(const struct view *view, const struct html_tree *tree,
			      struct buffer *numbers)
{
	const struct profile *profile = view->profile;

	add_stacks(profile, tree, numbers);
	buffer_varint(numbers, profile->moments.count);
	if (profile->moments.count)
		add_moments(profile, find_span(view), numbers);
	else
		add_totals(profile, numbers);
}
