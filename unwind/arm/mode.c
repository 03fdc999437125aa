/*
 * Most ARM instructions are unconditional, and so begin with the same four bits, which few words of
 * Thumb code do. Each word nearby gives such evidence. The set can change only between functions,
 * so a change has a cost, which is low after what may be a function's end. The answer is that of
 * the best labelling of all the words.
 */
#include "unwind/arm/mode.h"

#include "modules/symtab.h"
#include "unwind/arm/encoding.h"
#include "unwind/arm/sigpage.h"

/* In words, on each side. */
#define REACH 48

#define VENEER_WORDS 3

#define COST_AT_END 6
#define COST_ELSEWHERE 24

/* The first form that a word has gives its weight, which is positive for ARM code. */
static const struct form {
	uint32_t mask, bits;
	int weight;
} forms[] = {
	{ 0xfff00000, 0x00000000, 0 }, /* an offset in a pool */
	{ 0xfff00000, 0xfff00000, 0 },
	{ 0xffffffff, 0xd4d4d4d4, 0 },	/* lld's fill */
	{ 0x0fffffd0, 0x012fff10, 12 }, /* BX, BLX */
	{ 0xffff0000, 0xe92d0000, 7 },	/* PUSH, POP */
	{ 0xffff0000, 0xe8bd0000, 7 },
	{ 0x0800f000, 0x0000f000, -1 }, /* it seldom writes the program counter */
	{ 0xfd90f000, 0xe1100000, 6 },	/* a comparison writes no register */
	{ 0xfd900000, 0xe1100000, 0 },
	{ 0xff900000, 0xe1000000, 0 },
	{ 0xff000000, 0xe1000000, 6 }, /* in Thumb, these four are far branches */
	{ 0xfe000000, 0xe2000000, 6 },
	{ 0xfe000000, 0xe4000000, 6 },
	{ 0xff000000, 0xef000000, 1 },
	{ 0xd000f800, 0xc000f000, 0 }, /* Thumb's BLX */
	{ 0xff000000, 0xe0000000, 1 }, /* near branches */
	{ 0xff000000, 0xe7000000, 0 },
	{ 0xfe000000, 0xea000000, 2 },
	{ 0xf0000000, 0xe0000000, 1 },
	{ 0xfe000000, 0xf2000000, 0 }, /* NEON, and PLD */
	{ 0xfe000000, 0xf4000000, 1 },
	{ 0xfe000000, 0xfa000000, 0 }, /* BLX */
	{ 0xf0000000, 0xf0000000, -6 },
	{ 0x0fff0000, 0x0aff0000, 2 }, /* a conditional branch that stays near */
	{ 0x0fff0000, 0x0a000000, 2 },
	{ 0x0fff0000, 0x08bd0000, 2 }, /* a conditional POP */
	{ 0x0fef0000, 0x01a00000, 2 }, /* a conditional MOV */
	{ 0x0fef0000, 0x03a00000, 2 },
	{ 0xee600000, 0x04000000, 1 },	/* a word is loaded or stored, if equal or if not */
	{ 0xe0000000, 0x60000000, -6 }, /* conditions that are rare */
	{ 0xf0000000, 0x40000000, -5 },
	{ 0x0c000000, 0x0c000000, -4 }, /* a conditional use of a coprocessor */
	{ 0x0c000000, 0x08000000, -4 },
	{ 0x00000000, 0x00000000, -2 },
};

static int weigh(uint32_t word)
{
	const struct form *form = forms;

	while (!arm_is(word, form->mask, form->bits))
		form++;
	return form->weight;
}

/* B, BL, or a write of the program counter, on no condition; or a NOP. */
static bool may_end_arm(uint32_t word)
{
	return arm_is(word, 0xfe000000, 0xea000000) || arm_is(word, 0xfe108000, 0xe8108000) ||
	       arm_is(word, 0xf800f000, 0xe000f000) || word == 0xe1a00000;
}

/* BX, POP with the program counter, B, or a NOP. */
static bool is_short_end(uint16_t halfword)
{
	return arm_is(halfword, 0xff87, 0x4700) || arm_is(halfword, 0xff00, 0xbd00) ||
	       arm_is(halfword, 0xf800, 0xe000) || halfword == 0xbf00 || halfword == 0x46c0;
}

/* The wide forms are B or BL, POP, and LDR. */
static bool may_end_thumb(uint32_t word)
{
	return is_short_end(word >> 16) || is_short_end(word) ||
	       arm_is(word, 0x8000f800, 0x8000f000) || arm_is(word, 0x8000ffff, 0x8000e8bd) ||
	       arm_is(word, 0xf000ffff, 0xf000f85d);
}

static bool may_be_data(uint32_t word)
{
	return arm_is(word, 0xff000000, 0) || arm_is(word, 0xff000000, 0xff000000) ||
	       word == 0xd4d4d4d4;
}

static int cost_of_leaving(uint32_t last, bool (*may_end)(uint32_t word))
{
	return may_end(last) || may_be_data(last) ? COST_AT_END : COST_ELSEWHERE;
}

/* Each side keeps the lead of its best labelling with ARM at this word over that with Thumb. */
bool arm_mode_looks_like_thumb(const struct code *code, uint64_t address)
{
	size_t before = MIN(excess(address, code->start) / ARM_WORD, REACH), count;
	uint32_t words[2 * REACH + 1];
	int from_below = 0, from_above = 0;

	count = code_read(code, address - before * ARM_WORD, words, sizeof(words)) / ARM_WORD;
	if (count <= before)
		return false;
	for (size_t i = 0; i < before; i++) {
		from_below += weigh(words[i]);
		from_below = MIN(from_below, cost_of_leaving(words[i], may_end_arm));
		from_below = MAX(from_below, -cost_of_leaving(words[i], may_end_thumb));
	}
	for (size_t i = count - 1; i > before; i--) {
		from_above += weigh(words[i]);
		from_above = MIN(from_above, cost_of_leaving(words[i - 1], may_end_thumb));
		from_above = MAX(from_above, -cost_of_leaving(words[i - 1], may_end_arm));
	}
	return from_below + weigh(words[before]) + from_above <= 0;
}

/* A linker's veneer may begin in Thumb, with BX PC and a filler, and go on in ARM. */
static bool is_in_second_half_of_veneer(const struct code *code, uint64_t address)
{
	uint32_t words[VENEER_WORDS] = { 0 };

	code_read(code, address - sizeof(words), words, sizeof(words));
	for (size_t i = ARRAY_SIZE(words); i-- > 0 && !may_end_arm(words[i]);) {
		if (words[i] == 0x46c04778 || words[i] == 0xe7fd4778)
			return true;
	}
	return false;
}

struct error *arm_mode_add(const struct code *code, uint64_t *address)
{
	const struct symtab_function *function = NULL;
	enum symtab_mode mode;

	if (*address % ARM_WORD == 0 && is_in_second_half_of_veneer(code, *address))
		return NULL;
	if (*address % ARM_WORD == 0 && code->image)
		TRY(symtab_find(code->image, *address, &function));
	mode = function ? function->mode : SYMTAB_MODE_UNKNOWN;
	if (*address % ARM_WORD || mode == SYMTAB_MODE_THUMB ||
	    arm_sigpage_is_at_end(code, *address) ||
	    (mode == SYMTAB_MODE_UNKNOWN && arm_mode_looks_like_thumb(code, *address)))
		*address |= ARM_THUMB_BIT;
	return NULL;
}
