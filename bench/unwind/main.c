/*
 * Replays the snapshots of recordings through each unwinder, compares their stacks with dwprof's,
 * and prints the CPU time for a frame. bench/README.md explains the columns.
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "bench/unwind/contender.h"
#include "core/clock.h"
#include "core/text.h"

#define TIMED_PASSES 5
#define LEAST_SAME_SHARE 0.95

/* The others are compared with the first. */
static const struct contender *const contenders[] = { &dwprof_contender, &libdwfl_contender,
						      &libunwind_contender };

enum verdict {
	SAME,
	SHORTER, /* it is dwprof's stack, less some of the outermost frames */
	LONGER,
	NO_CFI, /* they part in code without CFI, where the others take rbp on trust */
	DIFFERENT,
	VERDICT_COUNT,
};

struct lane {
	const struct contender *contender;
	void *state;
	struct trace trace;
	uint64_t frames;
	uint64_t verdicts[VERDICT_COUNT];
	double cold_ns, warm_ns; /* for a frame */
};

struct race {
	struct corpus corpus;
	struct lane lanes[ARRAY_SIZE(contenders)];
};

#define for_each_lane(lane, race)                                                              \
	for (struct lane *lane = (race)->lanes; lane < (race)->lanes + ARRAY_SIZE(contenders); \
	     lane++)

static void race_free(struct race *race)
{
	for_each_lane(lane, race) {
		if (lane->state)
			lane->contender->close(lane->state);
	}
	corpus_deinit(&race->corpus);
	free(race);
}

DEFINE_OWNED(struct race, race_free)

static struct error *time_pass(struct lane *lane, const struct corpus *corpus, double *frame_ns)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	lane->frames = 0;
	vector_for_each(capture, &corpus->captures) {
		TRY(lane->contender->unwind(lane->state, capture, &lane->trace));
		lane->frames += lane->trace.depth;
	}
	*frame_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / lane->frames;
	return NULL;
}

static struct error *time_lane(struct lane *lane, struct corpus *corpus)
{
	TRY(lane->contender->open(corpus, &lane->state));
	TRY(time_pass(lane, corpus, &lane->cold_ns));
	lane->warm_ns = INFINITY;
	for (int pass = 0; pass < TIMED_PASSES; pass++) {
		double frame_ns;

		TRY(time_pass(lane, corpus, &frame_ns));
		lane->warm_ns = MIN(lane->warm_ns, frame_ns);
	}
	return NULL;
}

static enum verdict judge(const struct trace *ours, const struct trace *theirs)
{
	for (uint32_t i = 0; i < MIN(ours->depth, theirs->depth); i++) {
		if (ours->addresses[i] != theirs->addresses[i])
			return ours->frames[i]->method == FOUND_BY_ANALYSIS ? NO_CFI : DIFFERENT;
	}
	if (ours->depth == theirs->depth)
		return SAME;
	return theirs->depth < ours->depth ? SHORTER : LONGER;
}

static void print_trace(const struct lane *lane, const struct space *space)
{
	fprintf(stderr, "%8s:", lane->contender->name);
	for (uint32_t i = 0; i < lane->trace.depth; i++) {
		uint64_t address = lane->trace.addresses[i];
		const struct mapping *mapping = space_find(space, address);

		fprintf(stderr, " %s+%#" PRIx64,
			mapping ? text_basename(mapping->module->path) : "",
			mapping ? mapping_frame_offset(mapping, address) : address);
	}
	fputc('\n', stderr);
}

/* Shows the first of each kind of stack that may be a fault of dwprof's. */
static struct error *compare_stacks(struct race *race, const struct capture *capture)
{
	for_each_lane(lane, race) {
		enum verdict verdict;

		TRY(lane->contender->unwind(lane->state, capture, &lane->trace));
		verdict = judge(&race->lanes->trace, &lane->trace);
		if (++lane->verdicts[verdict] == 1 && (verdict == LONGER || verdict == DIFFERENT)) {
			print_trace(race->lanes, capture->space);
			print_trace(lane, capture->space);
		}
	}
	return NULL;
}

static void print_heading(void)
{
	printf("%-12s %-9s %8s %8s %8s %8s %6s %7s %7s %6s %6s %9s\n", "recording", "unwinder",
	       "stacks", "frames", "cold ns", "warm ns", "ratio", "same", "shorter", "longer",
	       "no CFI", "different");
}

static void print_lane(const char *path, const struct race *race, const struct lane *lane)
{
	printf("%-12s %-9s %8zu %8" PRIu64 " %8.1f %8.1f %6.1f", text_basename(path),
	       lane->contender->name, race->corpus.captures.count, lane->frames, lane->cold_ns,
	       lane->warm_ns, lane->warm_ns / race->lanes->warm_ns);
	if (lane != race->lanes)
		printf(" %7" PRIu64 " %7" PRIu64 " %6" PRIu64 " %6" PRIu64 " %9" PRIu64,
		       lane->verdicts[SAME], lane->verdicts[SHORTER], lane->verdicts[LONGER],
		       lane->verdicts[NO_CFI], lane->verdicts[DIFFERENT]);
	putchar('\n');
}

static struct error *run_race(const char *path)
{
	OWNED(race_free) struct race *race = calloc(1, sizeof(*race));

	TRY_ALLOC(race);
	TRY(corpus_load(&race->corpus, path));
	for_each_lane(lane, race) {
		lane->contender = contenders[lane - race->lanes];
		TRY(time_lane(lane, &race->corpus));
	}
	vector_for_each(capture, &race->corpus.captures)
		TRY(compare_stacks(race, capture));
	for_each_lane(lane, race)
		print_lane(path, race, lane);
	for_each_lane(lane, race) {
		if (lane->verdicts[DIFFERENT] ||
		    lane->verdicts[SAME] < LEAST_SAME_SHARE * race->corpus.captures.count)
			return error_new(EINVAL, "%s and dwprof disagree on %s",
					 lane->contender->name, path);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	if (argc < 2) {
		fprintf(stderr, "Usage: %s RECORDING...\n", argv[0]);
		return 2;
	}
	print_heading();
	for (int i = 1; i < argc; i++) {
		OWNED(error_free) struct error *error = run_race(argv[i]);

		fflush(stdout);
		if (error) {
			fprintf(stderr, "%s\n", error->message);
			status = EXIT_FAILURE;
		}
	}
	return status;
}
