/*
 * Rules for 32-bit ARM. The opcodes are from the EHABI, and the instructions the GNU assembler's.
 */
#include "runtimes/runtime.h"
#include "tests/support/unit.h"
#include "unwind/analysis/analysis.h"
#include "unwind/arm/exidx.h"
#include "unwind/arm/mode.h"
#include "unwind/arm/table_check.h"
#include "unwind/unwinder.h"

#define START 0x10000
#define STACK 0x80000
#define MAX_WORDS 16

/* Among the instructions: the position to derive a rule for. */
#define HERE UINT32_MAX
#define IN_REGISTER 1

#define OPCODES(text) text, sizeof(text) - 1

struct expected {
	uint8_t cfa_base;
	int32_t cfa_offset;
	int32_t return_address; /* from the CFA */
};

static void assert_rule(const struct rule *rule, struct expected expected)
{
	const struct place cfa = place_sum(expected.cfa_base, expected.cfa_offset);
	const struct place link = expected.return_address == IN_REGISTER
					  ? place_sum(ARM_LR, 0)
					  : place_at(PLACE_CFA, expected.return_address);

	ck_assert_mem_eq(&rule->cfa, &cfa, sizeof(cfa));
	ck_assert_mem_eq(&rule->return_address, &link, sizeof(link));
}

static const struct {
	const char *opcodes;
	size_t size;
	struct expected rule;
} entries[] = {
	{ OPCODES("\xb0\xb0\xb0"), { ARM_SP, 0, IN_REGISTER } },
	{ OPCODES("\x02\xab\xb0"), { ARM_SP, 32, -4 } },
	{ OPCODES("\xa1"), { ARM_SP, 8, IN_REGISTER } },
	{ OPCODES("\xa8\xb0\x3f"), { ARM_SP, 8, -4 } },
	{ OPCODES("\x84\x08\xb1\x0e"), { ARM_SP, 20, -16 } },
	{ OPCODES("\x88\x01"), { ARM_SP, 8, -4 } },
	{ OPCODES("\x97\x42\xab"), { ARM_R7, 8, -4 } },
	{ OPCODES("\x9b\x40\x84\x80"), { ARM_R11, 4, -4 } },
	{ OPCODES("\xb2\x81\x01\xa8"), { ARM_SP, 0x204 + 129 * 4 + 8, -4 } },
	{ OPCODES("\xb3\x81\xb9\xa8"), { ARM_SP, 20 + 20 + 8, -4 } },
	{ OPCODES("\xc8\x02\xc9\x80\xd1\xa8"), { ARM_SP, 24 + 8 + 16 + 8, -4 } },
	{ OPCODES("\xc1\xc6\x20\xc7\x05\xa8"), { ARM_SP, 16 + 8 + 8 + 8, -4 } },
	{ OPCODES("\xb4\xb5\xa8"), { ARM_SP, 12, -4 } },
};

TEST(opcodes_of_the_index_undo_a_prologue)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		struct rule rule;

		ck_assert(
			arm_exidx_compile(cursor_over(entries[i].opcodes, entries[i].size), &rule));
		assert_rule(&rule, entries[i].rule);
	}
}

TEST(opcodes_that_refuse_or_are_spare_or_cut_off_give_no_rule)
{
	static const char refused[][2] = { "\x80\x00", "\x9d\xb0", "\x9f\xb0", "\xb1\x00",
					   "\xb1\x11", "\xb6\xb0", "\xc7\x00", "\xc7\x10",
					   "\xca\xb0", "\xd8\xb0", "\xa8\xc9", "\xb2\x80" };
	struct rule rule;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		ck_assert(!arm_exidx_compile(cursor_over(refused[i], sizeof(refused[i])), &rule));
}

TEST(entry_that_pops_every_register_is_a_signal_frame)
{
	struct rule rule;

	ck_assert(arm_exidx_compile(cursor_over(OPCODES("\x07\xb1\x0f\x8f\xff")), &rule));
	ck_assert(rule.is_signal && rule_saves(&rule, ARM_LR));
	ck_assert_int_eq(rule.cfa.offset, 32 + 13 * 4);
	ck_assert_int_eq(rule.return_address.offset, 32 + 15 * 4);
}

/* Some code, with a location in it. */
struct subject {
	struct code_source source;
	uint8_t bytes[MAX_WORDS * ARM_WORD];
	struct unwind_extensions extensions;
	struct rule_cache cache;
	struct location at;
};

static size_t read_subject(struct code_source *source, uint64_t address, void *to, size_t size)
{
	memcpy(to, container_of(source, struct subject, source)->bytes + (address - START), size);
	return size;
}

static void subject_init(struct subject *subject, bool is_thumb, bool is_return,
			 const uint32_t words[MAX_WORDS])
{
	*subject = (struct subject){ { read_subject }, .extensions = runtime_extensions() };
	subject->at = (struct location){ &abi_arm,
					 &subject->extensions,
					 &subject->cache,
					 { NULL, &subject->source, START,
					   START + sizeof(subject->bytes) },
					 .is_return = is_return };
	for (size_t from = 0, to = 0; from < MAX_WORDS; from++) {
		size_t size = is_thumb && words[from] <= UINT16_MAX ? 2 : 4;
		uint32_t word =
			is_thumb && size == 4 ? words[from] << 16 | words[from] >> 16 : words[from];

		if (words[from] == HERE) {
			subject->at.address = START + to + is_thumb;
		} else {
			memcpy(subject->bytes + to, &word, size);
			to += size;
		}
	}
}

static void subject_deinit(struct subject *subject)
{
	rule_cache_deinit(&subject->cache);
}

static const struct {
	bool is_thumb, is_return;
	struct expected rule;
	uint32_t words[MAX_WORDS];
} frames[] = {
	/* clang-format off */
	/* Between the two pushes of a function with variable arguments. */
	{ true, false, { ARM_SP, 12, IN_REGISTER }, {
		0xb40e,		/* push {r1-r3} */
		HERE,
		0xb510,		/* push {r4, lr} */
		0x4780,		/* blx r0 */
		0xe8bd4010,	/* pop.w {r4, lr} */
		0xb003,		/* add sp, 12 */
		0x4770,		/* bx lr */
	} },
	/* A return within an IT, and floating-point registers. */
	{ true, false, { ARM_SP, 24, -4 }, {
		HERE,
		0x3801,		/* subs r0, 1 */
		0xbf04,		/* itt eq */
		0xecbd8b04,	/* vpopeq {d8, d9} */
		0xbd10,		/* popeq {r4, pc} */
		0xe7f9,		/* b to the start */
	} },
	/* A conditional tail call. */
	{ false, false, { ARM_SP, 8, -4 }, {
		HERE,
		0x18bd4010,	/* popne {r4, lr} */
		0x1a000000,	/* bne to the bx */
		0xe8bd8010,	/* pop {r4, pc} */
		0xe12fff1e,	/* bx lr */
	} },
	/* A call that never returns, and then a constant that looks like pop {pc}. */
	{ true, true, { ARM_SP, 16, -4 }, {
		0xb510,		/* push {r4, lr} */
		0xb082,		/* sub sp, 8 */
		0x4800,		/* ldr r0, the constant */
		0x4788,		/* blx r1 */
		HERE,
		0xbd00, 0xbd00,
	} },
	/* A case that only TBB leads to, and that never returns. */
	{ true, true, { ARM_SP, 8, -4 }, {
		0xb510,		/* push {r4, lr} */
		0x2801,		/* cmp r0, 1 */
		0xe8dff000,	/* tbb [pc, r0] */
		0x0201,
		0xbd10,		/* pop {r4, pc} */
		0x4788,		/* blx r1 */
		HERE,
		0xde00,		/* udf */
	} },
	/* A block that only a computed goto leads to, and that ends in another. */
	{ false, false, { ARM_SP, 8, -4 }, {
		0xe92d4010,	/* push {r4, lr} */
		0xe28f401c,	/* adr r4, the word before the table */
		0xe3500001,	/* cmp r0, 1 */
		0xe0843100,	/* add r3, r4, r0, lsl 2 */
		0xe5933004,	/* ldr r3, [r3, 4] */
		0xe1a0f003,	/* mov pc, r3 */
		0xe8bd8010,	/* pop {r4, pc} */
		HERE,
		0xe0843100,	/* add r3, r4, r0, lsl 2 */
		0xe5933004,	/* ldr r3, [r3, 4] */
		0xe1a0f003,	/* mov pc, r3 */
		0, START + 28, START + 24,
	} },
	/* gcc's frame pointer in ARM code. */
	{ false, true, { ARM_R11, 4, -4 }, {
		0xe92d4800,	/* push {fp, lr} */
		0xe28db004,	/* add fp, sp, 4 */
		0xe04dd000,	/* sub sp, sp, r0 */
		0xe12fff31,	/* blx r1 */
		HERE,
		0xe24bd004,	/* sub sp, fp, 4 */
		0xe8bd8800,	/* pop {fp, pc} */
	} },
	/* The first entry of the PLT. */
	{ false, false, { ARM_SP, 4, -4 }, {
		0xe52de004,	/* push {lr} */
		0xe59fe004,	/* ldr lr, [pc, 4] */
		HERE,
		0xe08fe00e,	/* add lr, pc, lr */
		0xe5bef008,	/* ldr pc, [lr, 8]! */
	} },
	/* A veneer. */
	{ true, false, { ARM_SP, 0, IN_REGISTER }, {
		HERE,
		0xf2400c10,	/* movw ip, 16 */
		0xf2c01c00,	/* movt ip, 256 */
		0x44fc,		/* add ip, pc */
		0x4760,		/* bx ip */
	} },
	/* clang-format on */
};

TEST(analysis_finds_the_frames_of_arm_and_thumb_code)
{
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		CLEANUP(subject_deinit) struct subject subject;
		struct rule rule;
		bool found;

		subject_init(&subject, frames[i].is_thumb, frames[i].is_return, frames[i].words);
		assert_ok(analysis_derive(&subject.at, CERTAINTY_LIKELY, &rule, &found));
		ck_assert_msg(found, "frame %zu has no rule", i);
		assert_rule(&rule, frames[i].rule);
	}
}

/* Whether an entry for push {r4, lr} and sub sp, 8 is let stand, and as what. */
static bool check_entry(const uint32_t words[MAX_WORDS], bool is_return, struct rule *rule)
{
	CLEANUP(subject_deinit) struct subject subject;
	bool holds = true;

	subject_init(&subject, true, is_return, words);
	ck_assert(arm_exidx_compile(cursor_over(OPCODES("\x01\xa8")), rule));
	assert_ok(arm_table_check(&subject.at, rule, &holds));
	return holds;
}

TEST(entry_is_corrected_in_an_epilogue)
{
	/* add sp, 8; pop {r4, pc} */
	const uint32_t words[MAX_WORDS] = { 0xb002, HERE, 0xbd10 };
	struct rule rule;

	ck_assert(check_entry(words, false, &rule));
	assert_rule(&rule, (struct expected){ ARM_SP, 8, -4 });
}

TEST(entry_of_the_function_before_is_refused)
{
	/* blx r0; pop {r4, pc} */
	const uint32_t words[MAX_WORDS] = { 0x4780, HERE, 0xbd10 };
	struct rule rule;

	ck_assert(!check_entry(words, true, &rule));
}

TEST(middle_of_a_conditional_epilogue_has_no_rule)
{
	/* itt eq; addeq sp, 8; popeq {r4, pc}; add sp, 8; pop {r4, pc} */
	const uint32_t words[MAX_WORDS] = { 0xbf04, 0xb002, HERE, 0xbd10, 0xb002, 0xbd10 };
	CLEANUP(subject_deinit) struct subject subject;
	struct rule rule;
	bool found;

	ck_assert(!check_entry(words, false, &rule));
	subject_init(&subject, true, false, words);
	assert_ok(analysis_derive(&subject.at, CERTAINTY_LIKELY, &rule, &found));
	ck_assert(found && rule.is_dead_end);
}

TEST(bytes_tell_where_arm_ends_and_thumb_begins)
{
	/* cmp; moveq; bxeq lr; sub; bx lr; and then push; mov; blx; ldr; adds; pop */
	const uint32_t words[MAX_WORDS] = { 0xe3500000, 0x03a00001, 0x012fff1e, 0xe2400001,
					    0xe12fff1e, 0x4604b510, 0x68204788, 0xbd103001 };
	CLEANUP(subject_deinit) struct subject subject;

	subject_init(&subject, false, false, words);
	for (uint64_t i = 0; i < 8; i++)
		ck_assert_int_eq(arm_mode_looks_like_thumb(&subject.at.code, START + i * ARM_WORD),
				 i >= 5);
}

/* Two records in generated code whose bytes are not at hand. */
static void assert_records_are_followed(uint64_t thumb_bit, uint8_t frame_pointer, uint32_t offset)
{
	const uint32_t words[] = {
		7, STACK + 16 + offset, START + 0x20 + thumb_bit, 7, 0, START + 0x40 + thumb_bit, 7,
		7
	};
	struct snapshot snapshot = { ARCH_ARM, BIT(ARM_PC + 1) - 1, .range_count = 1,
				     .ranges = {
					     { STACK, (const uint8_t *)words, sizeof(words) } } };
	uint64_t last_tag = 0;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(space_release) struct space *space = space_new(&last_tag);
	OWNED(unwinder_free)
	struct unwinder *unwinder = unwinder_new(&catalog, NULL, NULL, runtime_extensions());
	struct unwound result;

	snapshot.registers[ARM_PC] = START + thumb_bit;
	snapshot.registers[ARM_SP] = STACK;
	snapshot.registers[frame_pointer] = STACK + 4 + offset;
	assert_ok(space_map(
		&space, &(struct mapping){ START, START + 0x100, .kind = FRAME_JIT,
					   .module = catalog_module(&catalog, "//anon", NULL) }));
	assert_ok(unwinder_walk(unwinder, space, &snapshot, 8, &result));
	ck_assert_uint_eq(result.stack.depth, 3);
	for (uint64_t i = 0; i < 3; i++) {
		ck_assert_uint_eq(result.positions[i].address, START + i * 0x20);
		ck_assert_uint_eq(result.stack.frames[i]->offset, START + i * 0x20);
	}
}

TEST(each_kind_of_frame_record_is_followed_and_frames_have_no_thumb_bit)
{
	assert_records_are_followed(ARM_THUMB_BIT, ARM_R7, 0);
	assert_records_are_followed(ARM_THUMB_BIT, ARM_R11, 0);
	assert_records_are_followed(0, ARM_R11, 0);
	assert_records_are_followed(0, ARM_R11, ARM_WORD);
}

/* A thread at @offset in the page, whose signal frame has its ucontext at word @context. */
static void assert_sigpage_is_left(uint64_t offset, size_t context, uint32_t depth)
{
	const size_t r0 = context + 8;
	uint32_t words[64] = { 0 };
	struct snapshot snapshot = { ARCH_ARM, BIT(ARM_PC + 1) - 1, .range_count = 1,
				     .ranges = {
					     { STACK, (const uint8_t *)words, sizeof(words) } } };
	uint64_t last_tag = 0;
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(space_release) struct space *space = space_new(&last_tag);
	OWNED(unwinder_free)
	struct unwinder *unwinder = unwinder_new(&catalog, NULL, NULL, runtime_extensions());
	struct event page = { EVENT_MAPPING,
			      .mapping = { START, START + 0x1000, .path = "[sigpage]",
					   .kind = FRAME_JIT } };
	struct unwound result;

	words[r0 + ARM_SP] = STACK + sizeof(words);
	words[r0 + ARM_PC] = START + 0x800;
	snapshot.registers[ARM_PC] = START + offset;
	snapshot.registers[ARM_SP] = STACK;
	assert_ok(space_map_event(&space, &catalog, &page));
	assert_ok(unwinder_walk(unwinder, space, &snapshot, 8, &result));
	ck_assert_msg(result.stack.depth == depth, "offset %d", (int)offset);
	if (depth > 1)
		ck_assert_uint_eq(result.positions[1].address, START + 0x800);
}

TEST(sigpage_of_an_arm64_kernel_needs_no_copy)
{
	static const uint8_t plain[] = { 0, 4, 8, 9, 10 }, with_info[] = { 12, 16, 20, 21, 22, 24 };

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		assert_sigpage_is_left(plain[i], 0, 2);
	for (size_t i = 0; i < ARRAY_SIZE(with_info); i++)
		assert_sigpage_is_left(with_info[i], 32, 2);
	/* A 32-bit kernel has its code further on. */
	assert_sigpage_is_left(0x200, 0, 1);
}
