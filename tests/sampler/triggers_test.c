#include "sampler/targets/cpus.h"
#include "sampler/triggers/triggers.h"
#include "tests/support/unit.h"

/* The numbers are those that `perf record -vv -e NAME` shows. */
static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
	unsigned levels, precision;
} events[] = {
	{ "cycles", 0, 0 },
	{ "branch-misses:upp", 0, 5, LEVEL_USER, 2 },
	{ "instructions:kP", 0, 1, LEVEL_KERNEL, 3 },
	{ "cs", 1, 3 },
	{ "major-faults//uk", 1, 6, LEVEL_USER | LEVEL_KERNEL },
	{ "L1-dcache-load-misses", 3, 0x10000 },
	{ "dTLB-stores", 3, 0x103 },
	{ "branch-load-misses", 3, 0x10005 },
	{ "r1a8:u", 4, 0x1a8, LEVEL_USER },
};

TEST_ROWS(event_names_mean_what_they_do_in_perf, ARRAY_SIZE(events))
{
	CLEANUP(trigger_plans_deinit) trigger_plans plans = { 0 };

	assert_ok(triggers_parse(events[row].name, &plans));
	ck_assert_uint_eq(plans.count, 1);
	ck_assert_str_eq(plans.items[0].name, events[row].name);
	ck_assert_uint_eq(plans.items[0].attr.type, events[row].type);
	ck_assert_uint_eq(plans.items[0].attr.config, events[row].config);
	ck_assert_uint_eq(plans.items[0].levels, events[row].levels);
	ck_assert_uint_eq(plans.items[0].attr.precise_ip, events[row].precision);
}

TEST(comma_among_terms_ends_no_event)
{
	CLEANUP(trigger_plans_deinit) trigger_plans plans = { 0 };

	assert_ok(triggers_parse("cs/period=5,freq=7/k,faults/period=9/,cpu-clock", &plans));
	ck_assert_uint_eq(plans.count, 3);
	ck_assert(plans.items[0].attr.freq && plans.items[0].attr.sample_freq == 7);
	ck_assert(!plans.items[1].attr.freq && plans.items[1].attr.sample_period == 9);
	ck_assert(plans.items[2].unit == UNIT_NANOSECONDS && !plans.items[2].attr.sample_period);
}

static const char *const wrong_events[][2] = {
	{ "", "''" },
	{ "cycles,", "''" },
	{ "r", "'r'" },
	{ "r12345678901234567", "not an event" },
	{ "{cycles,instructions}", "groups" },
	{ "cycles:S", "'S'" },
	{ "cycles:pppp", "'p'" },
	{ "cycles/period=1", "slash" },
	{ "cycles/period/", "whole number" },
	{ "cycles/period=-1/", "whole number" },
	{ "cycles/call-graph=fp/", "'call-graph'" },
};

TEST_ROWS(wrong_event_is_refused_with_its_fault, ARRAY_SIZE(wrong_events))
{
	CLEANUP(trigger_plans_deinit) trigger_plans plans = { 0 };

	assert_fails(triggers_parse(wrong_events[row][0], &plans), wrong_events[row][1]);
}

TEST(cpu_list_may_have_gaps_and_repeats)
{
	CLEANUP(vector_deinit) id_list cpus = { 0 }, wanted = { 0 };
	const uint32_t expected[] = { 0, 1, 2, 8, 17 };

	assert_ok(cpus_parse("0-2,8,1,17-17", &cpus));
	ck_assert_uint_eq(cpus.count, ARRAY_SIZE(expected));
	ck_assert_mem_eq(cpus.items, expected, sizeof(expected));
	ck_assert_uint_eq(cpus_limit(&cpus), 18);
	assert_ok(cpus_parse("2-3", &wanted));
	assert_fails(cpus_check(&wanted, &cpus), "CPU 3 is offline");
}

static const char *const wrong_cpus[] = { "", "1,", "3-1", "-1", "1-", "1 2", "0-99999999999" };

TEST_ROWS(wrong_cpu_list_is_refused, ARRAY_SIZE(wrong_cpus))
{
	CLEANUP(vector_deinit) id_list cpus = { 0 };

	assert_fails(cpus_parse(wrong_cpus[row], &cpus), "not a list of CPUs");
}
