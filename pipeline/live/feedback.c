#include "pipeline/live/feedback.h"

#include "runtimes/runtime.h"

static void tell_sampler(struct feedback *feedback, const struct event *event,
			 const struct runtime_build *build)
{
	const struct language *language = &build->runtime->language;
	struct dwprof_interpreter description = build->description;
	const char *refusal;
	uint64_t address;

	if (feedback->hidden_languages & BIT(language->number) ||
	    !runtime_build_locate(build, &event->mapping, &address))
		return;
	description.code_address = address;
	refusal = sampler_set_interpreter(feedback->sampler, event->pid, &description);
	feedback->has_told_any |= !refusal;
	if (refusal && !feedback->has_noted_refusal)
		notes_add(feedback->notes, "%s functions are not shown: %s", language->name,
			  refusal);
	feedback->has_noted_refusal |= refusal != NULL;
}

static struct error *take_mapping(struct feedback *feedback, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;
	const struct runtime_build *build = NULL;

	if (mapping->kind == FRAME_JIT)
		sampler_add_generated(feedback->sampler, event);
	if (mapping->image)
		TRY(runtime_find_builds(mapping->image, feedback->hidden_languages, feedback->notes,
					&build));
	mapping->has_runtime = build;
	for (; build; build = build->next)
		tell_sampler(feedback, event, build);
	return NULL;
}

struct error *feedback_scan(struct feedback *feedback, struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		struct event *event = entry->event;

		if (event->type == EVENT_MAPPING)
			TRY(take_mapping(feedback, event));
		else if (feedback->has_told_any)
			sampler_follow_interpreters(feedback->sampler, event);
	}
	return NULL;
}
