#include "sampler/triggers/counters.h"

#include <ctype.h>
#include <errno.h>

#include "core/text.h"

#define MAX_PRECISION 3

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

/* An alias follows the name that it stands for. */
static const struct counter {
	const char *name;
	uint32_t type;
	uint64_t config;
} counters[] = {
	{ "cycles", HARDWARE(CPU_CYCLES) },
	{ "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "cgroup-switches", SOFTWARE(CGROUP_SWITCHES) },
};

static bool find_named(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		if (strcmp(name, counters[i].name) == 0) {
			attr->type = counters[i].type;
			attr->config = counters[i].config;
			return true;
		}
	}
	return false;
}

static const char *const caches[PERF_COUNT_HW_CACHE_MAX] = {
	"L1-dcache-", "L1-icache-", "LLC-", "dTLB-", "iTLB-", "branch-", "node-",
};
static const char *const uses[PERF_COUNT_HW_CACHE_OP_MAX * 2] = {
	"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses",
};

/* perf_event_open(2) packs a cache, an operation and a result, a byte for each. */
static bool find_cache(const char *name, struct perf_event_attr *attr)
{
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t use = 0; use < ARRAY_SIZE(uses); use++) {
			if (!text_starts_with(name, caches[cache]) ||
			    strcmp(name + strlen(caches[cache]), uses[use]) != 0)
				continue;
			attr->type = PERF_TYPE_HW_CACHE;
			attr->config = cache | (use / 2) << 8 | (use % 2) << 16;
			return true;
		}
	}
	return false;
}

static bool find_raw(const char *name, struct perf_event_attr *attr)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	if (!digits || digits > 2 * sizeof(attr->config) || name[1 + digits])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(name + 1, NULL, 16);
	return true;
}

static struct error *parse_term(char *value, struct perf_event_attr *attr)
{
	const char *key = strsep(&value, "=");
	char *end = value;

	attr->freq = strcmp(key, "freq") == 0;
	if (!attr->freq && strcmp(key, "period") != 0)
		return error_new(EINVAL, "the term '%s' is not supported, only period and freq",
				 key);
	attr->sample_period =
		value && isdigit((unsigned char)*value) ? strtoull(value, &end, 10) : 0;
	if (!attr->sample_period || attr->sample_period > INT64_MAX || *end)
		return error_new(EINVAL, "%s takes a whole number above 0", key);
	return NULL;
}

static struct error *parse_modifier(char letter, struct trigger_plan *plan)
{
	plan->has_modifiers = true;
	if (letter == 'u')
		plan->levels |= LEVEL_USER;
	else if (letter == 'k')
		plan->levels |= LEVEL_KERNEL;
	else if (letter == 'h')
		plan->levels |= LEVEL_HYPERVISOR;
	else if (letter == 'P')
		plan->wants_most_precision = true;
	else if (letter == 'p' && plan->attr.precise_ip < MAX_PRECISION)
		plan->attr.precise_ip++;
	else if (letter != 'H' && letter != 'I') /* guests and the idle task are never sampled */
		return error_new(EINVAL,
				 "the modifier '%c' is not supported, only u, k, h, H, I, P and up "
				 "to three p",
				 letter);
	return NULL;
}

struct error *counters_parse_suffix(const char *suffix, struct trigger_plan *plan)
{
	OWNED(free) char *copy = strdup(suffix);
	char *rest = copy;

	TRY_ALLOC(copy);
	if (*rest == '/') {
		char *terms = rest + 1;

		rest = strchr(terms, '/');
		if (!rest)
			return error_new(EINVAL, "its terms must end with a slash");
		*rest++ = '\0';
		while (terms && *terms)
			TRY(parse_term(strsep(&terms, ","), &plan->attr));
	}
	for (rest += *rest == ':'; *rest; rest++)
		TRY(parse_modifier(*rest, plan));
	if (plan->wants_most_precision)
		plan->attr.precise_ip = MAX_PRECISION;
	return NULL;
}

static enum trigger_kind kind_of(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_SOFTWARE &&
	    (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK))
		return TRIGGER_CLOCK;
	if (attr->type == PERF_TYPE_HARDWARE && (attr->config == PERF_COUNT_HW_CPU_CYCLES ||
						 attr->config == PERF_COUNT_HW_REF_CPU_CYCLES))
		return TRIGGER_CYCLES;
	return TRIGGER_OTHER;
}

struct error *counters_parse(const char *name, trigger_plans *plans)
{
	OWNED(free) char *base = strndup(name, strcspn(name, ":/"));
	struct trigger_plan plan = { 0 };
	struct perf_event_attr *attr = &plan.attr;
	struct error *error;

	TRY_ALLOC(base);
	if (!find_named(base, attr) && !find_cache(base, attr) && !find_raw(base, attr))
		return NULL;
	plan.kind = kind_of(attr);
	plan.unit = plan.kind == TRIGGER_CLOCK ? UNIT_NANOSECONDS : UNIT_EVENTS;
	error = counters_parse_suffix(name + strlen(base), &plan);
	return error ? error_wrap(error, "in the event '%s'", name)
		     : trigger_plans_add(plans, name, plan);
}

void counters_offer_names(struct suggestions *similar)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		suggestions_offer(similar, counters[i].name);
}

struct error *counters_list(counter_visitor *visit, void *context)
{
	const struct counter *end = counters + ARRAY_SIZE(counters);
	char name[64];

	for (const struct counter *each = counters; each < end; each++) {
		bool has_alias = each + 1 < end && each[1].type == each->type &&
				 each[1].config == each->config;

		TRY(visit(context, each->name, has_alias ? each[1].name : NULL, each->type));
		each += has_alias;
	}
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t use = 0; use < ARRAY_SIZE(uses); use++) {
			snprintf(name, sizeof(name), "%s%s", caches[cache], uses[use]);
			TRY(visit(context, name, NULL, PERF_TYPE_HW_CACHE));
		}
	}
	return NULL;
}
