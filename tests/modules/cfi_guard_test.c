#include "modules/cfi_guard.h"

#include "core/buffer.h"
#include "tests/support/unit.h"

#define CODE 0x1000
#define INDEX 0x2000
#define TABLE 0x3000
#define BYTES(text) text, sizeof(text) - 1

static const char cie[] = "\x12\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\0\x0c\x07\x08\x90\1";

static const struct {
	const char *program;
	size_t size;
	unsigned repeats;
	bool is_harmless;
} programs[] = {
	{ BYTES("\x41\x0e\x10\x86\x02\x05\xff\x01\x01"), 1, true }, /* register 255 is saved */
	{ BYTES("\x05\x80\x80\x80\x10\x01"), 1, false },	    /* register 2^25 is */
	{ BYTES("\x06\x80\x80\x80\x10"), 1, false },		    /* and is restored */
	{ BYTES("\x0f\x05\x07\x80\x80\x80\x10"), 1, true }, /* such bytes in an expression */
	{ BYTES("\x0a\x41\x0b"), 5000, true },		    /* each state is restored */
	{ BYTES("\x0a"), 5000, false },			    /* none is */
};

TEST_ROWS(cfi_that_would_take_all_memory_is_kept_from_libdw, ARRAY_SIZE(programs))
{
	int32_t words[] = { 0x3b031b01, TABLE - INDEX - 4, 1, CODE - INDEX,
			    TABLE - INDEX + sizeof(cie) - 1 };
	const struct section index = { (uint8_t *)words, sizeof(words), INDEX };
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	struct section table;
	struct frame_table entries = { &table, .is_eh_frame = true };
	uint64_t number;

	buffer_add(&bytes, BYTES(cie));
	buffer_uint(&bytes, 21 + programs[row].size * programs[row].repeats, 4);
	buffer_uint(&bytes, bytes.size, 4);
	buffer_uint(&bytes, CODE, 8);
	buffer_uint(&bytes, 0x100, 8);
	buffer_u8(&bytes, 0);
	for (unsigned i = 0; i < programs[row].repeats; i++)
		buffer_add(&bytes, programs[row].program, programs[row].size);
	table = (struct section){ bytes.bytes, bytes.size, TABLE };

	ck_assert_uint_eq(frame_index_count(&index), 1);
	ck_assert_uint_eq(frame_index_table(&index), TABLE);
	ck_assert(cfi_guard_search(&index, CODE, &number));
	ck_assert_int_eq(cfi_guard_allows(&entries, &index, number), programs[row].is_harmless);
	ck_assert_int_eq(cfi_guard_allows_all(entries), programs[row].is_harmless);
}
