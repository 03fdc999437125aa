/*
 * Scores code analysis against the CFI of real binaries, at every instruction that the CFI covers.
 *
 *     analysis [-v] [-s STRIDE] FILE...
 *
 * Each instruction counts once, however rarely it runs, and nothing is checked against a stack: a
 * rule that differs here mostly fails the walker's checks. -v lists the addresses that do not
 * agree. Where the layout of the frame is known (layouts.h), that decides and not the CFI.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "bench/analysis/layouts.h"
#include "core/clock.h"
#include "runtimes/runtime.h"
#include "unwind/analysis/analysis.h"
#include "unwind/analysis/code_reader.h"
#include "unwind/cfi.h"
#include "unwind/cfi_check.h"

enum outcome {
	RIGHT,
	UNDECIDED, /* the layout is not known, and the CFI has another base or may be false */
	NO_RULE,
	WRONG_REGISTERS,
	WRONG_CALLER, /* the CFA or the return address */
	OUTCOME_COUNT,
};

static const char *const outcome_names[] = { "right", "undecided", "no rule", "wrong registers",
					     "wrong caller" };

struct scoring {
	bool is_verbose;
	unsigned stride;
	struct code code;
	const struct abi *abi;
	struct unwind_extensions extensions;
	struct rule_cache cache;
	struct layouts layouts;
	uint64_t false_cfi; /* rules from CFI that the layout contradicts... */
	uint64_t unnoticed; /* ...and those of them that the check lets stand */
	uint64_t refused;   /* rules from CFI that the check against the code does not let stand */
	uint64_t check_ns;
	uint64_t counts[2][OUTCOME_COUNT]; /* for leaves and for return addresses */
	uint64_t time_ns;
};

static const struct place *find_saved(const struct rule *rule, uint64_t number)
{
	for (unsigned i = 0; i < rule->saved_count; i++) {
		if (rule->saved[i].number == number)
			return &rule->saved[i].place;
	}
	return NULL;
}

static bool is_same_place(const struct place *a, const struct place *b)
{
	return a->kind == b->kind && a->base == b->base && a->offset == b->offset;
}

static enum outcome compare_callers(const struct rule *cfi, const struct rule *derived,
				    bool is_return)
{
	if (cfi->is_root || derived->is_root)
		return cfi->is_root == derived->is_root ? RIGHT : WRONG_CALLER;
	if (cfi->cfa.kind != derived->cfa.kind || cfi->cfa.base != derived->cfa.base)
		return UNDECIDED;
	if (cfi->cfa.offset != derived->cfa.offset)
		return WRONG_CALLER;
	if (is_same_place(&cfi->return_address, &derived->return_address))
		return RIGHT;
	return is_return ? WRONG_CALLER : UNDECIDED;
}

/* In a prologue or an epilogue a register is in two places, so only calls compare registers. */
static enum outcome compare(const struct location *at, const struct layout *layout,
			    const struct rule *cfi, const struct rule *derived)
{
	enum outcome outcome = compare_callers(cfi, derived, at->is_return);

	if (!cfi->is_root && !cfi->is_signal && layout_can_judge(layout, derived, at->abi))
		outcome = layout_confirms(layout, derived, at->abi) ? RIGHT : WRONG_CALLER;
	else if (outcome == WRONG_CALLER && at->abi->has_inexact_cfi && !at->is_return &&
		 !derived->is_root)
		outcome = UNDECIDED;
	for (unsigned i = 0; outcome == RIGHT && at->is_return && i < cfi->saved_count; i++) {
		const struct place *place = find_saved(derived, cfi->saved[i].number);

		if (!derived->is_root && (at->abi->callee_saved & BIT(cfi->saved[i].number)) &&
		    (!place ||
		     (place->base == PLACE_CFA && !is_same_place(place, &cfi->saved[i].place))))
			return WRONG_REGISTERS;
	}
	return outcome;
}

static struct location locate(struct scoring *scoring, uint64_t address, bool is_return)
{
	return (struct location){ scoring->abi,	   &scoring->extensions,
				  &scoring->cache, scoring->code,
				  address,	   is_return };
}

static struct error *check(struct scoring *scoring, struct location at, const struct layout *layout,
			   struct rule cfi)
{
	bool is_false =
		layout_can_judge(layout, &cfi, at.abi) && !layout_confirms(layout, &cfi, at.abi);
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool holds = true;

	TRY(cfi_check(&at, &cfi, &holds));
	scoring->check_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	holds &= !cfi.is_dead_end;
	scoring->false_cfi += is_false;
	scoring->unnoticed += is_false && holds;
	scoring->refused += !holds;
	if (scoring->is_verbose && holds == is_false)
		printf("%" PRIx64 " %s: %s\n", at.address, at.is_return ? "return" : "leaf",
		       holds ? "false CFI accepted" : "CFI refused");
	return NULL;
}

static struct error *score(struct scoring *scoring, struct location at)
{
	struct rule cfi, derived;
	struct layout layout;
	enum outcome outcome;
	uint64_t start;
	bool found;

	TRY(cfi_find(&at, &cfi, &found));
	if (!found)
		return NULL;
	TRY(layouts_find(&scoring->layouts, &at, &layout));
	TRY(check(scoring, at, &layout, cfi));
	start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	TRY(analysis_derive(&at, CERTAINTY_GUESSED, &derived, &found));
	scoring->time_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	outcome = found && !derived.is_dead_end ? compare(&at, &layout, &cfi, &derived) : NO_RULE;
	scoring->counts[at.is_return][outcome]++;
	if (scoring->is_verbose && outcome >= NO_RULE)
		printf("%" PRIx64 " %s: %s, CFI %+d, analysis %+d, certainty %d%s\n", at.address,
		       at.is_return ? "return" : "leaf", outcome_names[outcome], cfi.cfa.offset,
		       found ? derived.cfa.offset : 0, found ? derived.certainty : 0,
		       found && derived.is_root ? ", root" : "");
	return NULL;
}

static struct error *score_code(struct scoring *scoring)
{
	const struct location start = locate(scoring, scoring->code.start, false);
	struct instruction instruction;
	struct code_reader reader;
	uint64_t count = 0;

	code_reader_init(&reader, &start);
	for (uint64_t at = scoring->code.start; at < scoring->code.end; at += instruction.size) {
		reader.budget = 1;
		if (!code_reader_decode(&reader, at, &instruction))
			instruction = (struct instruction){ .size = 1, .is_padding = true };
		if (instruction.is_padding || count++ % scoring->stride)
			continue;
		TRY(score(scoring, locate(scoring, at, false)));
		if (instruction.flow == FLOW_CALL)
			TRY(score(scoring, locate(scoring, at + instruction.size, true)));
	}
	return NULL;
}

static void print_scores(const struct scoring *scoring, const char *path)
{
	uint64_t totals[2] = { 0 };
	double rules;

	printf("%s\n", path);
	for (int row = 0; row < 2; row++) {
		for (int i = 0; i < OUTCOME_COUNT; i++)
			totals[row] += scoring->counts[row][i];
		printf("  %8" PRIu64 " %-7s", totals[row], row ? "returns" : "leaves");
		for (int i = 0; i < OUTCOME_COUNT; i++)
			printf("  %s %.2f%%", outcome_names[i],
			       100.0 * scoring->counts[row][i] / MAX(totals[row], 1));
		printf("\n");
	}
	rules = (double)MAX(totals[0] + totals[1], 1);
	printf("  %.1f us a rule; checking CFI takes %.1f us, and refuses it %" PRIu64 " times\n",
	       (double)scoring->time_ns / NS_PER_US / rules,
	       (double)scoring->check_ns / NS_PER_US / rules, scoring->refused);
	printf("  CFI is false %" PRIu64 " times, and %" PRIu64 " of those pass the check\n",
	       scoring->false_cfi, scoring->unnoticed);
}

static void scoring_deinit(struct scoring *scoring)
{
	vector_deinit(&scoring->layouts.by_offset);
	rule_cache_deinit(&scoring->cache);
	image_release(scoring->code.image);
}

static struct error *score_file(const struct scoring *options, const char *path)
{
	CLEANUP(scoring_deinit) struct scoring scoring = *options;

	TRY(image_open(path, &scoring.code.image));
	scoring.abi = abi_of(scoring.code.image->arch);
	if (!scoring.abi || !scoring.abi->instruction_set)
		return error_new(ENOTSUP, "%s: this build cannot decode its code", path);
	vector_for_each(segment, &scoring.code.image->segments) {
		scoring.code.start = segment->address;
		scoring.code.end = segment->address + segment->size;
		if (segment->is_code)
			TRY(score_code(&scoring));
	}
	print_scores(&scoring, path);
	return NULL;
}

int main(int argc, char **argv)
{
	struct scoring options = { .stride = 1, .extensions = runtime_extensions() };

	for (int option; (option = getopt(argc, argv, "vs:")) != -1;) {
		if (option == '?')
			return 2;
		if (option == 'v')
			options.is_verbose = true;
		else
			options.stride = MAX(strtoul(optarg, NULL, 10), 1);
	}
	for (int i = optind; i < argc; i++) {
		OWNED(error_free) struct error *error = score_file(&options, argv[i]);

		if (error) {
			fprintf(stderr, "analysis: %s\n", error->message);
			return 1;
		}
	}
	return 0;
}
