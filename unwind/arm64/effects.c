/*
 * Only the forms that move addresses are translated. Of the others it is enough to know which
 * register they overwrite. Signing or authenticating a pointer counts as no change, since the
 * unwinder strips every signature.
 */
#include "unwind/arm64/effects.h"

#include "unwind/abi.h"
#include "unwind/arm64/encoding.h"

/* In the "option" field of an extended register. */
#define EXTEND_IS_SIGNED 4

/* So many bytes share a memory tag. */
#define TAG_GRANULE 16

static uint8_t unless_zero(uint8_t number)
{
	return number == A64_ZERO ? NO_REGISTER : number;
}

static void clobber(struct instruction *to, uint8_t reg)
{
	if (reg != NO_REGISTER)
		to->clobbered |= BIT(reg);
}

static void emit(struct instruction *to, enum effect_kind kind, uint8_t reg, uint8_t base,
		 int64_t offset)
{
	if (reg != NO_REGISTER || kind == EFFECT_STORE || kind == EFFECT_LIMIT)
		instruction_add(to,
				(struct effect){ kind, reg, base, NO_REGISTER,
						 .is_link = reg == ARM64_LR, .offset = offset });
}

static bool is_64_bit(uint32_t word)
{
	return word >> 31;
}

static bool subtracts(uint32_t word)
{
	return a64_field(word, 30, 1);
}

static bool sets_flags(uint32_t word)
{
	return a64_field(word, 29, 1);
}

static bool is_vector(uint32_t word)
{
	return a64_field(word, 26, 1);
}

/* ADD, SUB and CMP of a constant, which is also how the stack pointer is copied. */
static void add_constant(uint32_t word, struct instruction *to)
{
	int64_t amount = (int64_t)a64_field(word, 10, 12) << (12 * a64_field(word, 22, 1));

	if (sets_flags(word) && a64_rd(word) == A64_ZERO)
		emit(to, EFFECT_LIMIT, NO_REGISTER, NO_REGISTER, subtracts(word) ? amount + 1 : 0);
	else if (is_64_bit(word))
		emit(to, EFFECT_SUM, a64_rd(word), a64_rn(word),
		     subtracts(word) ? -amount : amount);
	else
		clobber(to, a64_rd(word));
}

static void compute_with_constant(uint32_t word, uint64_t address, struct instruction *to)
{
	uint8_t reg = unless_zero(a64_rd(word));

	if (a64_is(word, 0x1f000000, 0x10000000)) /* ADR, ADRP */
		emit(to, EFFECT_SUM, reg, NO_REGISTER, (int64_t)a64_address_made(word, address));
	else if (a64_is(word, 0x1f800000, 0x11000000))
		add_constant(word, to);
	else if (a64_is(word, 0x7fe00000, 0x52800000)) /* MOVZ with no shift */
		emit(to, EFFECT_SUM, reg, NO_REGISTER, a64_field(word, 5, 16));
	else if (a64_is(word, 0x1f800000, 0x12000000) && a64_field(word, 29, 2) != 3)
		clobber(to, a64_rd(word)); /* AND, ORR and EOR can write the stack pointer */
	else
		clobber(to, reg);
}

/* ADD of a shifted or an extended register, which is how a jump table's entry becomes a target. */
static void add_register(uint32_t word, struct instruction *to)
{
	bool is_extended = a64_field(word, 21, 1);
	struct effect effect = {
		.kind = EFFECT_SCALE,
		.reg = is_extended && !sets_flags(word) ? a64_rd(word) : unless_zero(a64_rd(word)),
		.base = is_extended ? a64_rn(word) : unless_zero(a64_rn(word)),
		.index = unless_zero(a64_rm(word)),
		.shift = a64_field(word, 10, is_extended ? 3 : 6),
		.is_unsigned = !is_extended || !(a64_field(word, 13, 3) & EXTEND_IS_SIGNED),
	};

	if (!is_64_bit(word) || subtracts(word) || a64_field(word, 22, 2) ||
	    effect.reg == NO_REGISTER || effect.reg == ARM64_SP) {
		clobber(to, effect.reg);
		return;
	}
	if (!is_extended && !effect.shift)
		effect.kind = EFFECT_SUM;
	instruction_add(to, effect);
}

static void compute_with_registers(uint32_t word, struct instruction *to)
{
	uint8_t reg = unless_zero(a64_rd(word));
	bool is_conditional_compare = a64_is(word, 0x1fe00000, 0x1a400000);
	bool is_about_signature = a64_is(word, 0xffff8000, 0xdac10000);

	if (a64_is(word, 0xffe0ffe0, 0xaa0003e0)) /* MOV */
		emit(to, EFFECT_SUM, reg, unless_zero(a64_rm(word)), 0);
	else if (a64_is(word, 0x1f000000, 0x0b000000))
		add_register(word, to);
	else if (!is_conditional_compare && !is_about_signature)
		clobber(to, reg);
}

/* A load or a store of one or two registers, at a constant distance from its base. */
struct access {
	uint8_t registers[2]; /* general ones, or NO_REGISTER */
	uint8_t size;	      /* of each */
	bool is_load;
	bool moves_base;
	bool is_post_indexed;
	int64_t offset;
};

static void add_access(const struct access *access, uint8_t base, struct instruction *to)
{
	int64_t start = access->is_post_indexed ? 0 : access->offset;

	for (int turn = 0; turn < 2; turn++) {
		/* A register that is also the base is loaded last. */
		int i = access->registers[0] == base ? 1 - turn : turn;
		uint8_t reg = access->registers[i];

		if (reg != NO_REGISTER && access->size == ARM64_WORD)
			emit(to, access->is_load ? EFFECT_LOAD : EFFECT_STORE, reg, base,
			     start + (int64_t)i * ARM64_WORD);
		else if (access->is_load)
			clobber(to, reg);
	}
	if (access->moves_base)
		emit(to, EFFECT_SUM, base, base, access->offset);
}

/* LDP, STP, and STGP, whose offset counts the granules of memory tags. */
static void access_pair(uint32_t word, struct instruction *to)
{
	unsigned kind = a64_field(word, 30, 2), indexing = a64_field(word, 23, 2);
	bool sets_tag = a64_is(word, 0xc4400000, 0x40000000);
	struct access access = {
		.registers = { NO_REGISTER, NO_REGISTER },
		.size = 4 << (is_vector(word) || sets_tag ? kind : kind / 2),
		.is_load = a64_field(word, 22, 1),
		.moves_base = indexing & 1,
		.is_post_indexed = indexing == 1,
	};

	if (!is_vector(word)) {
		access.registers[0] = unless_zero(a64_rd(word));
		access.registers[1] = unless_zero(a64_field(word, 10, 5));
	}
	access.offset = a64_signed_field(word, 15, 7) * (sets_tag ? TAG_GRANULE : access.size);
	add_access(&access, a64_rn(word), to);
}

/* LDR and STR of every size and way of addressing, and the atomic operations. */
static void access_one(uint32_t word, struct instruction *to)
{
	unsigned size = 1 << a64_field(word, 30, 2), kind = a64_field(word, 22, 2);
	unsigned indexing = a64_field(word, 10, 2);
	bool is_prefetch = size == ARM64_WORD && kind == 2;
	uint8_t reg = is_vector(word) || is_prefetch ? NO_REGISTER : unless_zero(a64_rd(word));
	struct access access = { .registers = { reg, NO_REGISTER }, .size = size, .is_load = kind };

	if (a64_field(word, 24, 1)) {
		access.offset = (int64_t)a64_field(word, 10, 12) * size;
		add_access(&access, a64_rn(word), to);
	} else if (!a64_field(word, 21, 1)) {
		access.offset = a64_signed_field(word, 12, 9);
		access.moves_base = indexing & 1;
		access.is_post_indexed = indexing == 1;
		add_access(&access, a64_rn(word), to);
	} else if (indexing != 2) {
		clobber(to, is_vector(word) ? NO_REGISTER : unless_zero(a64_rd(word)));
	} else if (access.is_load && reg != NO_REGISTER) {
		instruction_add(to, (struct effect){ EFFECT_LOOKUP, reg, a64_rn(word), a64_rn(word),
						     .size = size });
	}
}

/* LDAPUR and STLUR of every size. */
static void access_ordered(uint32_t word, struct instruction *to)
{
	const struct access access = {
		.registers = { unless_zero(a64_rd(word)), NO_REGISTER },
		.size = 1 << a64_field(word, 30, 2),
		.is_load = a64_field(word, 22, 2),
		.offset = a64_signed_field(word, 12, 9),
	};

	add_access(&access, a64_rn(word), to);
}

/* LDRAA and LDRAB, whose offset has its sign apart. */
static void load_authenticated(uint32_t word, struct instruction *to)
{
	const struct access access = {
		.registers = { unless_zero(a64_rd(word)), NO_REGISTER },
		.size = ARM64_WORD,
		.is_load = true,
		.moves_base = a64_field(word, 11, 1),
		.offset =
			(a64_signed_field(word, 22, 1) * 512 + a64_field(word, 12, 9)) * ARM64_WORD,
	};

	add_access(&access, a64_rn(word), to);
}

static void clobber_run(struct instruction *to, uint8_t first, unsigned count)
{
	for (unsigned reg = first; reg < MIN(first + count, A64_ZERO); reg++)
		clobber(to, reg);
}

/* LDXR, STXR, LDAR, STLR and CAS, with their pairs. A status or an old value goes to Rm. */
static void access_exclusive(uint32_t word, struct instruction *to)
{
	bool is_pair = a64_is(word, 0x00a00000, 0x00200000);
	bool is_swap = a64_field(word, 21, 1) && !(is_pair && is_64_bit(word));

	if (is_swap || !a64_field(word, 22, 1)) {
		clobber_run(to, a64_rm(word), is_swap && is_pair ? 2 : 1);
		return;
	}
	clobber(to, unless_zero(a64_rd(word)));
	if (is_pair)
		clobber(to, unless_zero(a64_field(word, 10, 5)));
}

/* The CPY and SET families advance their addresses and their count. SET keeps its value. */
static void access_block(uint32_t word, struct instruction *to)
{
	clobber(to, unless_zero(a64_rd(word)));
	clobber(to, unless_zero(a64_rn(word)));
	if (a64_field(word, 22, 2) != 3)
		clobber(to, unless_zero(a64_rm(word)));
}

/* LD1 to LD4 and ST1 to ST4 that move their base. Assembly pops vector registers with them. */
static void access_vectors(uint32_t word, struct instruction *to)
{
	static const uint8_t counts[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2
	};

	if (a64_field(word, 24, 1) || a64_rm(word) != A64_ZERO)
		clobber(to, a64_rn(word));
	else
		emit(to, EFFECT_SUM, a64_rn(word), a64_rn(word),
		     counts[a64_field(word, 12, 4)] * ARM64_WORD << a64_field(word, 30, 1));
}

static void access_memory(uint32_t word, struct instruction *to)
{
	if (a64_is(word, 0x3a000000, 0x28000000)) {
		access_pair(word, to);
	} else if (a64_is(word, 0xff200400, 0xf8200400)) {
		load_authenticated(word, to);
	} else if (a64_is(word, 0xfffffc00, 0xf83fd000)) { /* LD64B */
		clobber_run(to, a64_rd(word), 8);
	} else if (a64_is(word, 0xffe0ec00, 0xf820a000)) { /* ST64BV and ST64BV0 */
		clobber(to, unless_zero(a64_rm(word)));
	} else if (a64_is(word, 0x3a000000, 0x38000000)) {
		access_one(word, to);
	} else if (a64_is(word, 0x3f200c00, 0x19000000)) {
		access_ordered(word, to);
	} else if (a64_is(word, 0x3b200c00, 0x19000400)) {
		access_block(word, to);
	} else if (a64_is(word, 0xbe800000, 0x0c800000)) {
		access_vectors(word, to);
	} else if (a64_is(word, 0xff200400, 0xd9200400)) { /* STG and its kin, moving the base */
		emit(to, EFFECT_SUM, a64_rn(word), a64_rn(word),
		     a64_signed_field(word, 12, 9) * TAG_GRANULE);
	} else if (a64_is(word, 0x3f000000, 0x08000000)) {
		access_exclusive(word, to);
	} else if ((a64_is(word, 0x3f000000, 0x18000000) && word >> 30 != 3) || /* a literal */
		   a64_is(word, 0xff600c00, 0xd9600000)) {			/* LDG, LDGM */
		clobber(to, unless_zero(a64_rd(word)));
	}
}

/* Whether it brings something from a system, vector or predicate register into a general one. */
static bool reads_other_register(uint32_t word)
{
	static const struct {
		uint32_t mask, form;
	} readers[] = {
		{ 0xffe00000, 0xd5200000 }, /* MRS */
		{ 0xbfe0ec00, 0x0e002c00 }, /* SMOV, UMOV */
		{ 0x7f3e0000, 0x1e180000 }, /* FCVTZS and FCVTZU to fixed point */
		{ 0xff20e000, 0x0420e000 }, /* CNTB, INCB, SQDECB and their kin */
		{ 0xfffff000, 0x04bf5000 }, /* RDVL */
		{ 0xff3fc000, 0x25208000 }, /* CNTP */
		{ 0xff38f800, 0x25288800 }, /* INCP and its kin */
		{ 0xff2ee000, 0x0520a000 }, /* LASTA, LASTB, CLASTA, CLASTB */
	};
	const unsigned into_vector = BIT(2) | BIT(3) | BIT(7);

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		if (a64_is(word, readers[i].mask, readers[i].form))
			return true;
	}
	/* FMOV and FCVT lead either way. */
	return a64_is(word, 0x5f20fc00, 0x1e200000) && !(into_vector & BIT(a64_field(word, 16, 3)));
}

void arm64_add_effects(uint32_t word, uint64_t address, struct instruction *to)
{
	if (a64_is(word, 0x1c000000, 0x10000000))
		compute_with_constant(word, address, to);
	else if (a64_is(word, 0x0e000000, 0x0a000000))
		compute_with_registers(word, to);
	else if (a64_is(word, 0x0a000000, 0x08000000))
		access_memory(word, to);
	else if (reads_other_register(word))
		clobber(to, unless_zero(a64_rd(word)));
	else if (a64_is(word, 0xffa0f800, 0x04205000)) /* ADDVL and ADDPL */
		clobber(to, a64_rd(word));
	else if (word == A64_SVC_0)
		clobber(to, ARM64_X0);
}
