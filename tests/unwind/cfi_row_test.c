/* What compilers seldom write, and damage. test_cfi.py compares the rest with readelf. */
#include "unwind/cfi_row.h"

#include "core/buffer.h"
#include "tests/support/unit.h"

#define CODE 0x1000
#define BYTES(text) text, sizeof(text) - 1

/* Offsets count words downwards. The CFA is rsp + 8, and the return address is just below. */
static const char cie[] = "\x12\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\0\x0c\x07\x08\x90\1";

/* Each is of the row at CODE + 1, by DWARF 5, section 6.4.2. */
static const struct {
	const char *program;
	size_t size;
	unsigned repeats;
	int32_t cfa_offset; /* 0 if the CFA is not known, and -1 if there is no row */
	struct place rip;
} programs[] = {
	{ BYTES("\x41\x0e\x10\x41\x0e\x18"), 1, 16, { PLACE_AT, PLACE_CFA, .offset = -8 } },
	{ BYTES("\x13\x7c\x11\x10\x7e"),
	  1,
	  32,
	  { PLACE_AT, PLACE_CFA, .offset = 16 } }, /* signed */
	{ BYTES("\x12\x07\x7d\x15\x10\x7f"), 1, 24, { PLACE_SUM, PLACE_CFA, .offset = 8 } },
	{ BYTES("\x2e\x20\x2f\x10\x03"), 1, 8, { PLACE_AT, PLACE_CFA, .offset = 24 } }, /* GNU's */
	{ BYTES("\x09\x10\x03\x01\x02\x10\0\0\0\0\0\0\x0e\x10"),
	  1,
	  8,
	  { PLACE_SUM, 3 } }, /* set_loc */
	{ BYTES("\x14\x10\x02\x06\x10"),
	  1,
	  8,
	  { PLACE_AT, PLACE_CFA, .offset = -8 } }, /* restored */
	/* Register 2^25 is saved and restored; each of many states is restored. */
	{ BYTES("\x05\x80\x80\x80\x10\x01\x06\x80\x80\x80\x10\x09\x10\1"), 1, 8, { PLACE_SUM, 1 } },
	{ BYTES("\x09\x10\1\x0a\x0e\x10\x07\x10\x0b"), 5000, 8, { PLACE_SUM, 1 } },
	{ BYTES("\x09\x10\x7f\x0f\x02\x77\x08\x0d\x07"), 1, 0 }, /* an expression has no register */
	{ BYTES("\x0a"), 5000, -1 },				 /* no state is restored */
	{ BYTES("\x0b"), 1, -1 },				 /* none has been remembered */
	{ BYTES("\x0f\x05\x77"), 1, -1 },			 /* it is cut off */
	{ BYTES("\x3f\0"), 1, -1 },				 /* there is no such instruction */
};

TEST_ROWS(cfi_instructions_make_the_row_that_dwarf_says, ARRAY_SIZE(programs))
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	CLEANUP(cfi_table_deinit) struct cfi_table table = { 0 };
	struct cfi_row made;
	bool found;

	buffer_add(&bytes, BYTES(cie));
	buffer_u32(&bytes, 21 + programs[row].size * programs[row].repeats);
	buffer_u32(&bytes, bytes.size);
	buffer_u64(&bytes, CODE);
	buffer_u64(&bytes, 2);
	buffer_u8(&bytes, 0);
	for (unsigned i = 0; i < programs[row].repeats; i++)
		buffer_add(&bytes, programs[row].program, programs[row].size);
	ck_assert_ptr_null(cfi_table_open_generated(
		&table, &(struct eh_frame){ bytes.bytes, bytes.size }, ARCH_X86_64));

	ck_assert_ptr_null(cfi_row_find(&table, CODE + 1, &made, &found));
	ck_assert_int_eq(found ? made.cfa.offset : -1, programs[row].cfa_offset);
	if (found) {
		ck_assert_uint_eq(made.end, CODE + 2);
		ck_assert_int_eq(made.states[X86_64_RIP], COLUMN_MOVED);
		ck_assert_mem_eq(&made.places[X86_64_RIP], &programs[row].rip,
				 sizeof(struct place));
	}
}
