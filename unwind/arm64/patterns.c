#include "unwind/arm64/patterns.h"

#include "unwind/arm64/encoding.h"

/* A system call's number goes in x8. These are from <asm-generic/unistd.h>. */
#define NUMBER_REGISTER 8
#define NUMBER_EXIT 93
#define NUMBER_RT_SIGRETURN 139
#define NUMBER_CLONE 220
#define NUMBER_CLONE3 435

/* In instructions: how far patterns reach, and how closely a clone stub's parts follow. */
#define REACH 32
#define NUMBER_TO_SYSCALL 8
#define SYSCALL_TO_TEST 2
#define CHILD_LENGTH 12

/* The instructions around an address, which is at REACH. Those that are not code are zeros. */
struct surroundings {
	uint32_t words[2 * REACH];
};

static struct surroundings read_around(struct code_reader *reader, uint64_t address)
{
	struct surroundings around = { 0 };
	size_t before = MIN((address - reader->code->start) / A64_SIZE, REACH);

	code_reader_read(reader, address - before * A64_SIZE, around.words + REACH - before,
			 (before + REACH) * A64_SIZE);
	return around;
}

static uint32_t word_at(const struct surroundings *around, int64_t index)
{
	return index >= 0 && index < (int64_t)ARRAY_SIZE(around->words) ? around->words[index] : 0;
}

static bool sets(uint32_t word, uint8_t reg, uint16_t value)
{
	return (word | 1U << 31) == a64_move(reg, value);
}

static bool makes_call(const struct surroundings *around, int64_t index, uint16_t number)
{
	return sets(word_at(around, index), NUMBER_REGISTER, number) &&
	       word_at(around, index + 1) == A64_SVC_0;
}

/*
 * The stack pointer is at the kernel's struct rt_sigframe: a siginfo, then a ucontext. In its
 * sigcontext, the fault's address comes before x0 to x30, sp and pc.
 */
static void make_signal_rule(struct rule *rule)
{
	const int siginfo_size = 128, sigcontext_in_ucontext = 176;
	const int x0 = siginfo_size + sigcontext_in_ucontext + ARM64_WORD;

	rule->is_signal = true;
	for (int i = ARM64_X0; i <= ARM64_LR; i++)
		rule_save(rule, i, place_at(ARM64_SP, x0 + i * ARM64_WORD));
	rule->cfa = place_at(ARM64_SP, x0 + ARM64_SP * ARM64_WORD);
	rule->return_address = place_at(ARM64_SP, x0 + ARM64_PC * ARM64_WORD);
}

static bool is_clone(const struct surroundings *around, int syscall)
{
	if (word_at(around, syscall) != A64_SVC_0)
		return false;
	for (int i = syscall - NUMBER_TO_SYSCALL; i < syscall; i++) {
		if (sets(word_at(around, i), NUMBER_REGISTER, NUMBER_CLONE) ||
		    sets(word_at(around, i), NUMBER_REGISTER, NUMBER_CLONE3))
			return true;
	}
	return false;
}

/* CBZ x0, or B.EQ after a comparison. */
static bool branches_if_zero(uint32_t word)
{
	return a64_is(word, 0x7f00001f, 0x34000000) || a64_is(word, 0xff00001f, 0x54000000);
}

/*
 * The last instruction of a new thread's start, or -1 if this is other code, such as fork's. In
 * glibc and musl it calls the thread's function and exits. In bionic it clears the link register
 * and jumps.
 */
static int64_t find_end_of_child(const struct surroundings *around, int64_t child)
{
	bool has_called = false, has_cleared_link = false;

	for (int64_t i = child; i < child + CHILD_LENGTH; i++) {
		uint32_t word = word_at(around, i);

		if (has_called && makes_call(around, i, NUMBER_EXIT))
			return i + 1;
		if (a64_is_jump(word))
			return has_cleared_link ? i : -1;
		has_called |= a64_is_call(word);
		has_cleared_link |= sets(word, ARM64_LR, 0);
	}
	return -1;
}

/* Both threads come out of the system call and test its result. The parent returns. */
static bool make_clone_rule(const struct surroundings *around, int syscall, bool is_return,
			    struct rule *rule)
{
	int test = syscall + 1;
	int64_t child, end;

	while (test < syscall + SYSCALL_TO_TEST && !branches_if_zero(word_at(around, test)))
		test++;
	if (!branches_if_zero(word_at(around, test)))
		return false;
	child = test + a64_signed_field(word_at(around, test), 5, 19);
	end = find_end_of_child(around, child);
	rule->is_root = child <= REACH && REACH <= end;
	rule->is_root_in_child = end >= 0 && !is_return && REACH <= test;
	rule->cfa = place_sum(ARM64_SP, 0);
	rule->return_address = place_sum(ARM64_LR, 0);
	return rule->is_root || rule->is_root_in_child;
}

bool arm64_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			     struct rule *rule)
{
	const struct surroundings around = read_around(reader, address);

	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->certainty = CERTAINTY_PROVEN;
	/* A handler returns to the move. A sample can also be at the system call, or in it. */
	for (int i = is_return ? REACH : REACH - 2; i <= REACH; i++) {
		if (makes_call(&around, i, NUMBER_RT_SIGRETURN)) {
			make_signal_rule(rule);
			return true;
		}
	}
	for (int i = REACH - 1; i >= 0; i--) {
		if (is_clone(&around, i))
			return make_clone_rule(&around, i, is_return, rule);
	}
	return false;
}
