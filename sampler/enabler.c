#include "sampler/enabler.h"

#include "core/text.h"

/* So that a flood of them cannot keep the rings from being drained. */
#define MAX_COMMANDS_PER_DRAIN 64

static struct error *switch_waits(struct enabler *enabler, bool is_on)
{
	if (enabler->backend->waits)
		return bpf_waits_switch(enabler->backend->waits, is_on, enabler->early);
	if (!is_on)
		enabler->joiner->disabled_ns = clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

/* perf's commands take an event's name with or without its modifiers. */
static bool is_named(const struct trigger *trigger, const char *name)
{
	return text_starts_with(trigger->name, name) && strchr(":/", trigger->name[strlen(name)]);
}

/* Switches the triggers of that @name on or off; or all of them, if it is NULL. */
static struct error *switch_triggers(struct enabler *enabler, const char *name, bool is_on)
{
	bool is_known = !name;

	vector_for_each(resolved, &enabler->trigger_set->triggers) {
		if (name && !is_named(&resolved->trigger, name))
			continue;
		is_known = true;
		if (resolved->is_enabled == is_on)
			continue;
		resolved->is_enabled = is_on;
		enabler->has_sampled = true;
		TRY(backend_switch(enabler->backend, resolved, is_on));
		if (resolved->trigger.kind == TRIGGER_WAITS)
			TRY(switch_waits(enabler, is_on));
	}
	if (!is_known)
		notes_add(enabler->options->notes, "--control: there is no event '%s'", name);
	return name ? NULL : perf_group_switch(enabler->switch_events, is_on);
}

static struct error *follow_schedule(struct enabler *enabler)
{
	for (enum schedule_step step; (step = schedule_next(&enabler->schedule));) {
		TRY(switch_triggers(enabler, NULL, step == SCHEDULE_ENABLE));
		enabler->is_told_to_stop |= step == SCHEDULE_STOP;
	}
	return NULL;
}

static struct error *run_command(struct enabler *enabler, const struct control_command *command)
{
	struct notes *notes = enabler->options->notes;

	switch (command->verb) {
	case CONTROL_ENABLE:
	case CONTROL_DISABLE:
		return switch_triggers(enabler, command->argument, command->verb == CONTROL_ENABLE);
	case CONTROL_STOP:
		enabler->is_told_to_stop = true;
		return switch_triggers(enabler, NULL, false);
	case CONTROL_LIST:
		vector_for_each(resolved, &enabler->trigger_set->triggers)
			notes_add(notes, "%s is %s", resolved->trigger.name,
				  resolved->is_enabled ? "enabled" : "disabled");
		return NULL;
	case CONTROL_PING:
		return NULL;
	default:
		notes_add(notes, "--control takes enable, disable, stop, evlist and ping, not '%s'",
			  command->line);
		return NULL;
	}
}

/* Even a command that is not known is acknowledged, or its sender would wait for ever. */
static struct error *follow_control(struct enabler *enabler)
{
	for (int i = 0; i < MAX_COMMANDS_PER_DRAIN; i++) {
		const struct control_command command = control_next(&enabler->control);

		if (command.verb == CONTROL_NONE)
			break;
		TRY(run_command(enabler, &command));
		control_acknowledge(&enabler->control);
	}
	return NULL;
}

struct error *enabler_start(struct enabler *enabler)
{
	return sampler_options_delay_ns(enabler->options) ? NULL
							  : switch_triggers(enabler, NULL, true);
}

struct error *enabler_follow(struct enabler *enabler)
{
	TRY(follow_schedule(enabler));
	return follow_control(enabler);
}

struct error *enabler_stop(struct enabler *enabler)
{
	enabler_deinit(enabler);
	if (!enabler->has_sampled)
		notes_add(enabler->options->notes,
			  "the recording ended before -D let sampling start");
	return switch_triggers(enabler, NULL, false);
}

void enabler_deinit(struct enabler *enabler)
{
	schedule_deinit(&enabler->schedule);
	control_deinit(&enabler->control);
}
