#include "sampler/probes/spelling.h"

#include <errno.h>

#include "core/text.h"
#include "sampler/probes/probe.h"
#include "sampler/triggers/counters.h"

static const struct prefix {
	const char *text;
	enum probe_kind kind;
} prefixes[] = {
	{ "tracepoint:", PROBE_TRACEPOINT },
	{ "t:", PROBE_TRACEPOINT },
	{ "kprobe:", PROBE_KPROBE },
	{ "k:", PROBE_KPROBE },
	{ "p::", PROBE_KPROBE },
	{ "uprobe:", PROBE_UPROBE },
	{ "p:", PROBE_UPROBE },
	{ "usdt:", PROBE_USDT },
	{ "u:", PROBE_USDT },
	{ TRIGGER_PREFIX_CALLS, PROBE_DURATION },
	{ "", PROBE_TRACEPOINT },
};

static const char *const forms[] = {
	[PROBE_TRACEPOINT] = "SYSTEM:NAME, with no modifiers",
	[PROBE_KPROBE] = "kprobe:FUNCTION",
	[PROBE_UPROBE] = "uprobe:FILE:FUNCTION",
	[PROBE_USDT] = "usdt:FILE:PROVIDER:NAME",
	[PROBE_DURATION] = "duration:FILE:FUNCTION",
};

/* Paths and Go's functions have slashes too. */
static const char *find_terms(const char *name)
{
	const char *period = strstr(name, "/period="), *frequency = strstr(name, "/freq=");

	if (period)
		return period;
	return frequency ? frequency : name + strlen(name);
}

/* Cuts the last field off @text, and gives it; or NULL if there is only one. */
static const char *cut_last(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon)
		return NULL;
	*colon = '\0';
	return colon + 1;
}

/* The file ends at the first colon, since a function's name can hold more. */
static bool split_uprobe(struct probe_request *request, char *text)
{
	request->group = "";
	request->file = strsep(&text, ":");
	request->name = text;
	return text && *text && *text != ':';
}

/* Returns whether the fields are those that its kind takes. */
static bool split(struct probe_request *request, char *text)
{
	const char *last = cut_last(text), *provider;

	request->file = request->group = "";
	request->name = last ? last : text;
	if (request->kind == PROBE_KPROBE || !last)
		return request->kind == PROBE_KPROBE && !last && *text;
	if (request->kind == PROBE_TRACEPOINT) {
		request->group = text;
		return *text && *last && !strpbrk(text, ":/") && !strchr(last, '/');
	}
	request->file = text;
	provider = cut_last(text);
	if (provider)
		request->group = provider;
	return *last && !strchr(text, ':');
}

static struct error *read_request(const char *name, struct probe_request **result)
{
	OWNED(free) struct probe_request *request = malloc(sizeof(*request) + strlen(name) + 2);
	const char *terms = find_terms(name);
	const struct prefix *prefix = prefixes;
	bool is_function;
	char *end;

	TRY_ALLOC(request);
	while (!text_starts_with(name, prefix->text))
		prefix++;
	name += strlen(prefix->text);
	end = mempcpy(request->text, name, terms - name);
	*end++ = '\0';
	request->terms = memcpy(end, terms, strlen(terms) + 1);
	request->kind = prefix->kind;
	/* bcc's "p:FUNCTION" */
	if (strcmp(prefix->text, "p:") == 0 && !strchr(request->text, ':'))
		request->kind = PROBE_KPROBE;
	is_function = request->kind == PROBE_UPROBE || request->kind == PROBE_DURATION;
	if (!(is_function ? split_uprobe : split)(request, request->text))
		return error_new(EINVAL, "it must be written as %s", forms[request->kind]);
	*result = TAKE(request);
	return NULL;
}

static struct error *read_plan(const char *name, struct trigger_plan *plan)
{
	if (text_starts_with(name, "r:") || text_starts_with(name, "kretprobe:") ||
	    text_starts_with(name, "uretprobe:"))
		return error_new(
			EINVAL,
			"probes on returns are not supported: duration:FILE:FUNCTION times calls");
	TRY(counters_parse_suffix(find_terms(name), plan));
	if (plan->has_modifiers)
		return error_new(EINVAL, "it takes no modifiers");
	if (text_starts_with(name, TRIGGER_PREFIX_CALLS)) {
		if (*find_terms(name))
			return error_new(EINVAL,
					 "it takes no rate: --min-block keeps the slow calls");
		plan->kind = TRIGGER_CALLS;
		plan->unit = UNIT_NANOSECONDS;
	}
	return read_request(name, &plan->probe);
}

struct error *probes_parse(const char *name, trigger_plans *plans)
{
	struct trigger_plan plan = { .kind = TRIGGER_PROBE, .runs_globally = true };
	struct error *error;

	if (!strchr(name, ':'))
		return NULL;
	error = read_plan(name, &plan);
	if (error)
		return error_wrap(error, "in the event '%s'", name);
	error = trigger_plans_add(plans, name, plan);
	if (error)
		free(plan.probe);
	return error;
}
