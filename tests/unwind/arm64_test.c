/* Code analysis of arm64. The words are the GNU assembler's. */
#include "runtimes/runtime.h"
#include "tests/support/unit.h"
#include "unwind/analysis/analysis.h"
#include "unwind/analysis/lookahead.h"
#include "unwind/arm64/effects.h"

#define START 0x10000
#define MAX_WORDS 16

/* Among the words: the position to derive a rule for. */
#define HERE UINT32_MAX
#define IN_REGISTER 0

struct memory {
	struct code_source source;
	uint32_t words[MAX_WORDS];
};

static size_t read_memory(struct code_source *source, uint64_t address, void *to, size_t size)
{
	const struct memory *memory = container_of(source, struct memory, source);

	memcpy(to, (const uint8_t *)memory->words + (address - START), size);
	return size;
}

static struct rule derive(const uint32_t words[MAX_WORDS], bool is_return)
{
	struct memory memory = { { read_memory } };
	const struct code code = { NULL, &memory.source, START, START + sizeof(memory.words) };
	const struct unwind_extensions extensions = runtime_extensions();
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };
	struct location at = { &abi_arm64, &extensions, &cache, code, .is_return = is_return };
	struct rule rule;
	bool found;

	for (size_t from = 0, to = 0; from < MAX_WORDS; from++) {
		if (words[from] == HERE)
			at.address = START + to * sizeof(*words);
		else
			memory.words[to++] = words[from];
	}
	assert_ok(analysis_derive(&at, CERTAINTY_LIKELY, &rule, &found));
	ck_assert(found);
	return rule;
}

static void assert_place(struct place found, struct place expected)
{
	ck_assert_int_eq(found.kind, expected.kind);
	ck_assert_int_eq(found.base, expected.base);
	ck_assert_int_eq(found.offset, expected.offset);
}

static const struct {
	bool is_return;
	uint8_t cfa_base;
	int32_t cfa_offset;
	int32_t return_address; /* from the CFA */
	uint32_t words[MAX_WORDS];
} frames[] = {
	/* clang-format off */
	/* A leaf with no frame. */
	{ false, ARM64_SP, 0, IN_REGISTER, {
		HERE,
		0x91000400, /* add x0, x0, 1 */
		0xd65f03c0, /* ret */
	} },
	/* A prologue, before the link register is saved. */
	{ false, ARM64_SP, 48, IN_REGISTER, {
		0xd503233f, /* paciasp */
		0xd100c3ff, /* sub sp, sp, 48 */
		HERE,
		0xa9027bfd, /* stp x29, x30, [sp, 32] */
		0xd63f0000, /* blr x0 */
		0xa9427bfd, /* ldp x29, x30, [sp, 32] */
		0x9100c3ff, /* add sp, sp, 48 */
		0xd65f0bff, /* retaa */
	} },
	/* An epilogue, after it is restored. */
	{ false, ARM64_SP, 48, IN_REGISTER, {
		0xa9427bfd, /* ldp x29, x30, [sp, 32] */
		HERE,
		0x9100c3ff, /* add sp, sp, 48 */
		0xd50323bf, /* autiasp */
		0xd65f03c0, /* ret */
	} },
	/* A call that authenticates its target. */
	{ true, ARM64_SP, 32, -32, {
		0xd503245f, /* bti c */
		0xa9be4ffe, /* stp x30, x19, [sp, -32]! */
		0x6d0127e8, /* stp d8, d9, [sp, 16] */
		0xd63f081f, /* blraaz x0 */
		HERE,
		0x6d4127e8, /* ldp d8, d9, [sp, 16] */
		0xa8c24ffe, /* ldp x30, x19, [sp], 32 */
		0xd65f03c0, /* ret */
	} },
	/* A frame whose size is in a register. */
	{ false, ARM64_SP, 74560, -74560, {
		HERE,
		0xf94003fe, /* ldr x30, [sp] */
		0xd284680c, /* mov x12, 0x2340 */
		0xf2a0002c, /* movk x12, 1, lsl 16 */
		0x8b2c63ff, /* add sp, sp, x12 */
		0xd65f03c0, /* ret */
	} },
	/* A switch that jumps by the link register. */
	{ true, ARM64_SP, 32, -32, {
		0xd63f0000, /* blr x0 */
		HERE,
		0x7100001f, /* cmp w0, 0 */
		0x100000a1, /* adr x1, 2f */
		0x38606822, /* ldrb w2, [x1, x0] */
		0x1000009e, /* adr x30, 1f */
		0x8b020bde, /* add x30, x30, x2, lsl 2 */
		0xd61f03c0, /* br x30 */
		0x00000001, /* 2: .word 1 */
		0xd4200000, /* 1: brk 0 */
		0xf84207fe, /* ldr x30, [sp], 32 */
		0xd65f03c0, /* ret */
	} },
	/* alloca. */
	{ true, ARM64_FP, 32, -24, {
		0xa9be7bfd, /* stp x29, x30, [sp, -32]! */
		0x910003fd, /* mov x29, sp */
		0xcb2163ff, /* sub sp, sp, x1 */
		0xd63f0000, /* blr x0 */
		HERE,
		0x910003bf, /* mov sp, x29 */
		0xa8c27bfd, /* ldp x29, x30, [sp], 32 */
		0xd65f03c0, /* ret */
	} },
	/* Vector registers that assembly pops. */
	{ false, ARM64_SP, 48, IN_REGISTER, {
		HERE,
		0x0cdf2fe8, /* ld1 {v8.1d-v11.1d}, [sp], 32 */
		0x3cc107ec, /* ldr q12, [sp], 16 */
		0xd65f03c0, /* ret */
	} },
	/* Loads that are ordered, or that authenticate their base. */
	{ false, ARM64_SP, 32, -24, {
		HERE,
		0xd94083fe, /* ldapur x30, [sp, 8] */
		0xf8a06fe0, /* ldrab x0, [sp, 48]! */
		0xf87fefe0, /* ldraa x0, [sp, -16]! */
		0xd65f03c0, /* ret */
	} },
	/* A push that also sets a memory tag. */
	{ false, ARM64_SP, 0, IN_REGISTER, {
		HERE,
		0x69bf7bfd, /* stgp x29, x30, [sp, -32]! */
		0xa8c27bfd, /* ldp x29, x30, [sp], 32 */
		0xd65f03c0, /* ret */
	} },
	/* A tail call. */
	{ false, ARM64_SP, 16, -8, {
		HERE,
		0xa8c17bfd, /* ldp x29, x30, [sp], 16 */
		0xd61f0200, /* br x16 */
	} },
	/* A call that never returns, before another function. */
	{ true, ARM64_SP, 48, -40, {
		0xa9bd7bfd, /* stp x29, x30, [sp, -48]! */
		0xd63f0000, /* blr x0 */
		HERE,
		0xa9bf7bfd, /* stp x29, x30, [sp, -16]! */
		0xa8c17bfd, /* ldp x29, x30, [sp], 16 */
		0xd65f03c0, /* ret */
	} },
	/* A function that never returns, at the no-op with which it begins. */
	{ false, ARM64_SP, 0, IN_REGISTER, {
		0xd65f03c0, /* ret */
		HERE,
		0xd503201f, /* nop */
		0xa9bd7bfd, /* stp x29, x30, [sp, -48]! */
		0xd63f0000, /* blr x0 */
		0xd4200000, /* brk 0 */
	} },
	/* gcc's jump table, whose case lies before its origin. */
	{ false, ARM64_SP, 64, -56, {
		0x14000003, /* b 2f */
		0xa8c47bfd, /* 1: ldp x29, x30, [sp], 64 */
		0xd65f03c0, /* ret */
		HERE,
		0x7100001f, /* 2: cmp w0, 0 */
		0x540000c8, /* b.hi 3f */
		0x100000c1, /* adr x1, 4f */
		0x38604820, /* ldrb w0, [x1, w0, uxtw] */
		0x10000061, /* adr x1, 3f */
		0x8b208820, /* add x0, x1, w0, sxtb 2 */
		0xd61f0000, /* br x0 */
		0xd4200000, /* 3: brk 0 */
		0xfffffff7, /* 4: .word (1b - 3b) / 4 */
	} },
	/* A stub of the PLT, with BTI and authentication. */
	{ false, ARM64_SP, 0, IN_REGISTER, {
		0xd503245f, /* bti c */
		HERE,
		0x90000010, /* adrp x16, 0 */
		0xf9400e11, /* ldr x17, [x16, 24] */
		0x91006210, /* add x16, x16, 24 */
		0xd503219f, /* autia1716 */
		0xd61f0220, /* br x17 */
	} },
	/* The first entry of the PLT. */
	{ false, ARM64_SP, 16, IN_REGISTER, {
		0xa9bf7bf0, /* stp x16, x30, [sp, -16]! */
		HERE,
		0x90000010, /* adrp x16, 0 */
		0xf9400a11, /* ldr x17, [x16, 16] */
		0x91004210, /* add x16, x16, 16 */
		0xd61f0220, /* br x17 */
	} },
	/* clang-format on */
};

TEST_ROWS(arm64_analysis_finds_the_frame, ARRAY_SIZE(frames))
{
	const struct rule rule = derive(frames[row].words, frames[row].is_return);
	int32_t saved = frames[row].return_address;

	assert_place(rule.cfa, place_sum(frames[row].cfa_base, frames[row].cfa_offset));
	assert_place(rule.return_address,
		     saved == IN_REGISTER ? place_sum(ARM64_LR, 0) : place_at(PLACE_CFA, saved));
}

TEST(arm64_analysis_tells_a_new_thread_from_a_fork)
{
	static const uint32_t thread[MAX_WORDS] = {
		0xd2801b88,		/* mov x8, 220 */
		0xd4000001,		/* svc 0 */
		HERE,	    0xb4000040, /* cbz x0, 1f */
		0xd65f03c0,		/* ret */
		0xd280001d,		/* 1: mov x29, 0 */
		0xd280001e,		/* mov x30, 0 */
		0x14000010,		/* b .+64 */
	};
	static const uint32_t fork[MAX_WORDS] = {
		0xd2801b88,		/* mov x8, 220 */
		0xd4000001,		/* svc 0 */
		HERE,	    0xb4000040, /* cbz x0, 1f */
		0xd65f03c0,		/* ret */
		0xf900003f,		/* 1: str xzr, [x1] */
		0xd65f03c0,		/* ret */
	};

	ck_assert(derive(thread, false).is_root_in_child);
	ck_assert(!derive(fork, false).is_root_in_child);
}

static const struct {
	uint64_t target;
	uint32_t words[2];
} jumps[] = {
	{ START + 36, { 0xd503201f, 0x14000008 } }, /* nop; b .+32 */
	{ START + 36, { 0xd503245f, 0x14000008 } }, /* bti c; b .+32 */
	{ START + 36, { 0xaa1303e0, 0x14000008 } }, /* mov x0, x19; b .+32 */
	{ 0, { 0xd280001e, 0x14000008 } },	    /* mov x30, 0; b .+32 */
	{ 0, { 0xd10043ff, 0x14000008 } },	    /* sub sp, sp, 16; b .+32 */
	{ 0, { 0xd503201f, 0x94000008 } },	    /* nop; bl .+32 */
};

TEST_ROWS(arm64_jump_is_a_tail_call_if_it_keeps_the_frame, ARRAY_SIZE(jumps))
{
	struct memory memory = { { read_memory }, { jumps[row].words[0], jumps[row].words[1] } };
	const struct code code = { NULL, &memory.source, START, START + sizeof(memory.words) };
	const struct unwind_extensions extensions = runtime_extensions();
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };
	const struct location at = { &abi_arm64, &extensions, &cache, code, START };
	uint64_t target;

	assert_ok(lookahead_find_tail_call(&at, &target));
	ck_assert_uint_eq(target, jumps[row].target);
}

static const struct {
	uint32_t word;
	uint64_t written;
} writers[] = {
	{ 0xd95f8013, BIT(19) },		     /* ldapur x19, [x0, -8] */
	{ 0x19c00013, BIT(19) },		     /* ldapursb w19, [x0] */
	{ 0xd9000013, 0 },			     /* stlur x19, [x0] */
	{ 0xc85f7c13, BIT(19) },		     /* ldxr x19, [x0] */
	{ 0xc87f5013, BIT(19) | BIT(20) },	     /* ldxp x19, x20, [x0] */
	{ 0x887ff813, BIT(19) | BIT(30) },	     /* ldaxp w19, w30, [x0] */
	{ 0xc8355013, BIT(21) },		     /* stxp w21, x19, x20, [x0] */
	{ 0xc89ffc13, 0 },			     /* stlr x19, [x0] */
	{ 0xc8f4fc16, BIT(20) },		     /* casal x20, x22, [x0] */
	{ 0x48347c16, BIT(20) | BIT(21) },	     /* casp x20, x21, x22, x23, [x0] */
	{ 0x0874fc16, BIT(20) | BIT(21) },	     /* caspal w20, w21, w22, w23, [x0] */
	{ 0xf8201693, BIT(19) },		     /* ldraa x19, [x20, 8] */
	{ 0xf8201e93, BIT(19) | BIT(20) },	     /* ldraa x19, [x20, 8]! */
	{ 0xf8a01e93, BIT(19) | BIT(20) },	     /* ldrab x19, [x20, 8]! */
	{ 0xd9600293, BIT(19) },		     /* ldg x19, [x20] */
	{ 0xd9600a93, 0 },			     /* stzg x19, [x20] */
	{ 0x191406b3, BIT(19) | BIT(20) | BIT(21) }, /* cpyfp [x19]!, [x20]!, x21! */
	{ 0x19d50693, BIT(19) | BIT(20) },	     /* setp [x19]!, x20!, x21 */
	{ 0xf83fd014, BIT(28) - BIT(20) },	     /* ld64b x20, [x0] */
	{ 0xf833b014, BIT(19) },		     /* st64bv x19, x20, [x0] */
	{ 0x9e58f013, BIT(19) },		     /* fcvtzs x19, d0, 4 */
	{ 0x9e42f013, 0 },			     /* scvtf d19, x0, 4 */
	{ 0x04e0e3f3, BIT(19) },		     /* cntd x19 */
	{ 0x04b0fbf3, BIT(19) },		     /* sqdecw x19 */
	{ 0x04f0c3f3, 0 },			     /* incd z19.d */
	{ 0x04bf5033, BIT(19) },		     /* rdvl x19, 1 */
	{ 0x25208033, BIT(19) },		     /* cntp x19, p0, p1.b */
	{ 0x252c8813, BIT(19) },		     /* incp x19, p0.b */
	{ 0x25ec8013, 0 },			     /* incp z19.d, p0.d */
	{ 0x05e1a013, BIT(19) },		     /* lastb x19, p0, z0.d */
	{ 0x05f0a013, BIT(19) },		     /* clasta x19, p0, x19, z0.d */
};

TEST_ROWS(arm64_effects_name_each_register_that_is_written, ARRAY_SIZE(writers))
{
	struct instruction instruction = { 0 };
	uint64_t written = 0;

	arm64_add_effects(writers[row].word, START, &instruction);
	for (unsigned i = 0; i < instruction.effect_count; i++) {
		if (instruction.effects[i].kind != EFFECT_STORE)
			written |= BIT(instruction.effects[i].reg);
	}
	ck_assert_uint_eq(written | instruction.clobbered, writers[row].written);
}

TEST(arm64_generated_code_that_is_newer_than_its_copy_may_hold_a_call)
{
	const uint32_t nop = 0xd503201f, brk = 0xd4200000;
	struct memory memory = { { read_memory }, { nop, nop, 0, 0, brk, brk } };
	const struct code code = { NULL, &memory.source, START, START + sizeof(memory.words) };

	ck_assert(!abi_arm64.follows_call(&code, START + 8));
	ck_assert(!abi_arm64.follows_call(&code, START + 12));
	ck_assert(abi_arm64.follows_call(&code, START + 16));
	ck_assert(abi_arm64.follows_call(&code, START + 24));
}
