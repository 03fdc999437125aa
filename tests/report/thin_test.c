#include "report/thin.h"

#include <sys/mman.h>
#include <zlib.h>

#include "core/cursor.h"
#include "report/export/pprof_limits.h"
#include "tests/report/profile_fixture.h"

#define CALLER_COUNT 7

/* Callers take turns, so that their stacks are not neighbours. Caller N's samples weigh N + 1. */
static void add_light_stacks(struct made *made, int count, int name_length)
{
	for (int i = 0; i < count; i++) {
		char stack[1024];

		snprintf(stack, sizeof(stack), "main caller%d %0*d", i % CALLER_COUNT, name_length,
			 i);
		made_sample(made, stack, i % CALLER_COUNT + 1);
	}
}

static struct cost cost_under(struct made *made, const struct profile *profile, const char *name)
{
	struct cost sum = { 0 };

	vector_for_each(stack, &profile->stacks) {
		for (uint32_t chain = stack->chain; chain;
		     chain = chains_node(&profile->chains, chain)->parent) {
			if (profile_frame_of(profile, chain) == made_frame(made, name))
				cost_add(&sum, stack->cost);
		}
	}
	return sum;
}

static struct profile thin(struct made *made, uint64_t parts)
{
	struct profile thinned = *profile_of(made->profile);

	memset(&thinned.stacks, 0, sizeof(thinned.stacks));
	ck_assert(thin_stacks(profile_of(made->profile), parts, &thinned));
	return thinned;
}

TEST(thinning_keeps_the_total_the_heavy_stacks_and_nearly_each_callers_share)
{
	OWNED(made_free) struct made *made = made_new();
	struct profile thinned;

	add_light_stacks(made, 1000 * CALLER_COUNT, 1);
	made_sample(made, "main heavy", 2000);
	thinned = thin(made, 300);
	ck_assert_uint_le(thinned.stacks.count, 300);
	ck_assert_uint_ge(thinned.stacks.count, 270);
	ck_assert_uint_eq(cost_under(made, &thinned, "main").samples, 7001);
	ck_assert_uint_eq(cost_under(made, &thinned, "main").weight, 30000);
	ck_assert_uint_eq(cost_under(made, &thinned, "heavy").weight, 2000);
	for (int i = 0; i < CALLER_COUNT; i++) {
		char name[32];

		snprintf(name, sizeof(name), "caller%d", i);
		ck_assert_double_eq_tol(cost_under(made, &thinned, name).weight, 1000 * (i + 1),
					100.5);
	}
	vector_deinit(&thinned.stacks);
}

TEST(thinning_moves_no_cost_from_one_event_to_another)
{
	OWNED(made_free) struct made *made = made_new();
	uint64_t weights[2] = { 0 };
	struct profile thinned;

	add_light_stacks(made, 100 * CALLER_COUNT, 1);
	made_trigger(made, 1, "page-faults");
	add_light_stacks(made, 10 * CALLER_COUNT, 1);
	thinned = thin(made, 9);
	ck_assert_uint_le(thinned.stacks.count, 18);
	vector_for_each(stack, &thinned.stacks)
		weights[profile_context_of(&thinned, stack)->event] += stack->cost.weight;
	ck_assert_uint_eq(weights[0], 2800);
	ck_assert_uint_eq(weights[1], 280);
	vector_deinit(&thinned.stacks);
}

static struct error *export_within(struct made *made, struct pprof_limits limits)
{
	OWNED(close) int fd = memfd_create("pprof", 0);
	CLEANUP(output_deinit) struct output output = { .fd = fd, .name = "memory" };
	const struct view view = { profile_of(made->profile), made->summary, &made->options };
	gzFile file;

	TRY(pprof_write_within(&view, limits, &output));
	TRY(output_flush(&output));
	lseek(fd, 0, SEEK_SET);
	file = gzdopen(dup(fd), "r");
	made->text.size = gzread(file, buffer_room(&made->text, 16 * MIB), 16 * MIB);
	gzclose(file);
	return NULL;
}

/* A Sample is field 2 of a Profile. */
static size_t count_sample_messages(const struct buffer *profile)
{
	struct cursor cursor = cursor_over(profile->bytes, profile->size);
	size_t count = 0;

	while (cursor_left(&cursor) && !cursor.failed) {
		uint64_t key = cursor_varint(&cursor), value = cursor_varint(&cursor);

		cursor_skip(&cursor, key % 8 == 2 ? value : 0);
		count += key / 8 == 2;
	}
	ck_assert(!cursor.failed);
	return count;
}

TEST_ROWS(pprof_is_thinned_only_as_far_as_pyroscopes_defaults_demand, 3)
{
	static const struct {
		int stacks, name_length;
		size_t least_samples, least_bytes;
	} rows[] = { { 16000, 1, 16000, 0 }, { 40000, 1, 14000, 0 }, { 10000, 900, 1, 3 * MIB } };
	OWNED(made_free) struct made *made = made_new();

	add_light_stacks(made, rows[row].stacks, rows[row].name_length);
	assert_ok(export_within(made, PPROF_LIMITS_DEFAULT));
	ck_assert_uint_le(count_sample_messages(&made->text), 16000);
	ck_assert_uint_ge(count_sample_messages(&made->text), rows[row].least_samples);
	ck_assert_uint_le(made->text.size, 4194304);
	ck_assert_uint_ge(made->text.size, rows[row].least_bytes);
}

TEST(limit_that_no_profile_can_meet_is_an_error)
{
	OWNED(made_free) struct made *made = made_new();

	add_light_stacks(made, 100, 1);
	assert_fails(export_within(made, (struct pprof_limits){ .bytes = 10 }), "past the limits");
}
