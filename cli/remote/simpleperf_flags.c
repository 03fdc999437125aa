/* Translates the flags of `dwprof record` for `simpleperf record`: see its cmd_record.cpp. */
#include <inttypes.h>

#include "cli/remote/simpleperf.h"
#include "core/text.h"
#include "sampler/probes/probe.h"

/* What -g copies. A size that is spelled out must be smaller. */
#define MAX_STACK_BYTES 65528

/* What the request asks for that simpleperf cannot do, or NULL. */
static const char *find_untranslatable(const struct record_request *request)
{
	const struct sampler_options *sampler = &request->sampler;
	const struct time_window *window = sampler->windows.items;
	const struct {
		bool is_asked;
		const char *what;
	} lacks[] = {
		{ request->command, "a command" },
		{ sampler->pids.count || sampler->names.programs.count, "-p" },
		{ sampler->backend == BACKEND_BPF, "--backend bpf" },
		{ sampler->frequency_hz == SAMPLER_MAX_HZ, "-F max" },
		{ sampler->levels == LEVEL_KERNEL, "--all-kernel" },
		{ sampler->stack_bytes == sampler->open_stack_bytes &&
			  sampler->stack_bytes > 64 * KIB,
		  "a copy of over 64 KiB of stack" },
		{ sampler->control, "--control" },
		{ sampler->windows.count && window->end_ns != TIME_WINDOW_NEVER, "-D with ranges" },
		{ sampler->switch_events, "--switch-events" },
		{ request->wakers, "--wakers" },
		{ sampler->min_wait_ns, "--min-block" },
		{ sampler->max_wait_ns, "--max-block" },
		{ request->rotation.raw_stacks, "--raw-stacks" },
		{ request->rotation.max_bytes, "--max-size" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lacks); i++) {
		if (lacks[i].is_asked)
			return lacks[i].what;
	}
	return NULL;
}

static struct error *refuse(const struct record_request *request, const char *what)
{
	return error_new(ENOTSUP,
			 "%s is not debuggable, so only the device's simpleperf may record it, "
			 "which cannot take %s\n"
			 "Drop that, or install a build with android:debuggable=\"true\".",
			 request->sampler.names.app, what);
}

/* simpleperf knows only one of the names of each event. */
static void add_event_name(const struct trigger_plan *plan, struct buffer *name)
{
	static const char *const aliases[][2] = {
		{ "cycles", "cpu-cycles" },
		{ "branches", "branch-instructions" },
		{ "idle-cycles-frontend", "stalled-cycles-frontend" },
		{ "idle-cycles-backend", "stalled-cycles-backend" },
		{ "faults", "page-faults" },
		{ "cs", "context-switches" },
		{ "migrations", "cpu-migrations" },
	};
	size_t length = plan->probe ? strlen(plan->name) : strcspn(plan->name, ":");

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		if (strlen(aliases[i][0]) == length &&
		    text_starts_with(plan->name, aliases[i][0])) {
			buffer_text(name, aliases[i][1]);
			return;
		}
	}
	buffer_add(name, plan->name, length);
}

/* Terms, such as a period of the event's own, are between slashes. */
static bool is_translatable(const struct trigger_plan *plan)
{
	const char *modifiers = plan->name + strcspn(plan->name, ":");

	if (plan->probe)
		return plan->probe->kind == PROBE_TRACEPOINT && !strpbrk(plan->name, "/*?[");
	return !strchr(plan->name, '/') && !modifiers[strspn(modifiers, ":uk")];
}

/* An app may not sample the kernel, so a counter is for user code unless it says otherwise. */
static struct error *add_event(const struct record_request *request,
			       const struct trigger_plan *plan, struct buffer *script)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	const char *modifiers = strchr(plan->name, ':');

	if (!is_translatable(plan)) {
		buffer_printf(&name, "the event %s", plan->name);
		return refuse(request, buffer_string(&name));
	}
	if (plan->kind == TRIGGER_WAITS) {
		buffer_text(script, " --trace-offcpu");
		return NULL;
	}
	add_event_name(plan, &name);
	if (!plan->probe)
		buffer_text(&name, modifiers ?: ":u");
	buffer_text(script, " -e ");
	text_quote_for_shell(script, buffer_string(&name));
	return NULL;
}

static struct error *add_events(const struct record_request *request, struct buffer *script)
{
	const struct sampler_options *sampler = &request->sampler;
	const trigger_plans *plans = &sampler->triggers;
	bool has_default = !plans->count || sampler->adds_default;

	if (!has_default && trigger_plans_have(plans, TRIGGER_WAITS) &&
	    (plans->count != 2 || !trigger_plans_have(plans, TRIGGER_CLOCK)))
		return refuse(request, "off-CPU time, unless beside one clock");
	if (has_default)
		buffer_text(script, " -e cpu-clock:u");
	vector_for_each(plan, plans)
		TRY(add_event(request, plan, script));
	return NULL;
}

static void add_rate(const struct sampler_options *sampler, struct buffer *script)
{
	if (sampler->period)
		buffer_printf(script, " -c %" PRIu64, sampler->period);
	else if (!sampler_options_bursts(sampler))
		buffer_printf(script, " -f %" PRIu64, sampler->frequency_hz ?: SAMPLER_DEFAULT_HZ);
}

/* A rate and a list of CPUs apply to the events that follow them. */
struct error *simpleperf_add_flags(const struct record_request *request, struct buffer *script)
{
	const struct sampler_options *sampler = &request->sampler;
	const char *untranslatable = find_untranslatable(request);

	if (untranslatable)
		return refuse(request, untranslatable);
	add_rate(sampler, script);
	vector_for_each(cpu, &sampler->cpus)
		buffer_printf(script, "%s%" PRIu32, cpu == sampler->cpus.items ? " --cpu " : ",",
			      *cpu);
	TRY(add_events(request, script));
	if (align_up(sampler->stack_bytes, 8) >= MAX_STACK_BYTES)
		buffer_text(script, " -g");
	else if (sampler->stack_bytes)
		buffer_printf(script, " --call-graph dwarf,%" PRIu64,
			      align_up(sampler->stack_bytes, 8));
	else
		buffer_text(script, " --call-graph fp");
	if (!sampler->inherit)
		buffer_text(script, " --no-inherit");
	if (sampler->ring_bytes)
		buffer_printf(script, " -m $((%zu / $(getconf PAGESIZE)))", sampler->ring_bytes);
	if (sampler_options_delay_ns(sampler))
		buffer_printf(script, " --delay %" PRIu64,
			      (uint64_t)(sampler_options_delay_ns(sampler) / NS_PER_MS));
	if (request->duration_ns)
		buffer_printf(script, " --duration %.6f", (double)request->duration_ns / NS_PER_S);
	return NULL;
}
