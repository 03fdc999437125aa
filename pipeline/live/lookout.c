#include "pipeline/live/lookout.h"

static void tell_sampler(struct lookout *lookout, uint32_t pid)
{
	const struct host *host = hosts_find(&lookout->hosts, pid);
	struct dwprof_interpreter description;
	const char *refusal;

	if (host) {
		description = host->interpreter->description;
		description.code_address = host->code_address;
	}
	refusal = sampler_set_interpreter(lookout->sampler, pid, host ? &description : NULL);
	if (!host || !refusal || lookout->has_noted_refusal)
		return;
	lookout->has_noted_refusal = true;
	notes_add(lookout->notes, "%s functions are not shown: %s",
		  host->interpreter->runtime->language, refusal);
}

struct error *lookout_scan(struct lookout *lookout, struct batch *batch)
{
	struct notes *notes = lookout->wants_interpreters ? lookout->notes : NULL;

	vector_for_each(entry, &batch->entries) {
		struct event *event = entry->event;
		bool has_changed;

		if (event->type == EVENT_MAPPING && event->mapping.image)
			TRY(runtime_find_interpreter(event->mapping.image, notes,
						     &event->mapping.interpreter));
		if (event->type == EVENT_MAPPING && event->mapping.kind == FRAME_JIT)
			sampler_add_generated(lookout->sampler, event);
		if (event->type == EVENT_SAMPLE || !lookout->wants_interpreters)
			continue;
		TRY(hosts_follow(&lookout->hosts, event, &has_changed));
		if (has_changed)
			tell_sampler(lookout, event->pid);
	}
	return NULL;
}

void lookout_deinit(struct lookout *lookout)
{
	hosts_deinit(&lookout->hosts);
}
