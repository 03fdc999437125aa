#include "modules/jit/debug_list.h"
#include "tests/support/unit.h"

#define DESCRIPTOR 0x100
#define ENTRY(index) (0x200 + 0x40 * (index))
#define FILE_AT(index) (0x7000 + 0x1000 * (index))

/* The offsets that a compiler gives the fields of ART's structs. */
static const struct layout {
	enum arch arch;
	size_t pointer, first, magic, size, time, lock;
} layouts[] = {
	{ ARCH_X86_64, 8, 16, 24, 24, 32, 40 },
	{ ARCH_ARM64, 8, 16, 24, 24, 32, 40 },
	{ ARCH_ARM, 4, 12, 16, 16, 24, 32 },
	{ ARCH_X86, 4, 12, 16, 12, 20, 28 },
};

static const char *const magics[] = { "", "Android1", "Android2" };

static uint8_t memory[0x400];

static bool read_memory(void *bytes, uint64_t address, void *to, size_t size)
{
	if (address > sizeof(memory) - size)
		return false;
	memcpy(to, (uint8_t *)bytes + address, size);
	return true;
}

static void put(uint64_t address, uint64_t value, size_t size)
{
	memcpy(memory + address, &value, size);
}

/* Three entries, with the newest first. */
static struct debug_list make_list(const struct layout *layout, enum debug_list_kind kind)
{
	uint64_t tag = layout->arch == ARCH_ARM64 ? UINT64_C(0xb4) << 56 : 0;
	size_t pointer = layout->pointer;

	put(DESCRIPTOR, 1, 4);
	put(DESCRIPTOR + layout->first, tag | ENTRY(0), pointer);
	memcpy(memory + DESCRIPTOR + layout->magic, magics[kind], strlen(magics[kind]));
	put(DESCRIPTOR + layout->magic + 20, 6, 4);
	put(DESCRIPTOR + layout->magic + 24, 900, 8);
	for (int i = 0; i < 3; i++) {
		put(ENTRY(i), i < 2 ? tag | ENTRY(i + 1) : 0, pointer);
		put(ENTRY(i) + pointer, i ? tag | ENTRY(i - 1) : 0, pointer);
		put(ENTRY(i) + 2 * pointer, tag | FILE_AT(i), pointer);
		put(ENTRY(i) + layout->size, 50 + i, 8);
		put(ENTRY(i) + layout->time, 900 - i, 8);
		put(ENTRY(i) + layout->lock, 2, 4);
	}
	return (struct debug_list){ DESCRIPTOR, layout->arch, read_memory, memory };
}

TEST_ROWS(a_debug_list_is_read_in_each_layout, ARRAY_SIZE(layouts) * ARRAY_SIZE(magics))
{
	enum debug_list_kind kind = row % ARRAY_SIZE(magics);
	const struct debug_list list = make_list(&layouts[row / ARRAY_SIZE(magics)], kind);
	struct debug_walk walk = debug_list_walk(&list);
	bool has_times = kind != DEBUG_LIST_PLAIN;

	ck_assert_int_eq(walk.descriptor.kind, kind);
	ck_assert_uint_eq(walk.descriptor.sequence, has_times ? 6 : 0);
	ck_assert_uint_eq(walk.descriptor.time_ns, has_times ? 900 : 0);
	for (int i = 0; i < 3; i++) {
		ck_assert(debug_walk_next(&walk));
		ck_assert_uint_eq(walk.entry.file_address, FILE_AT(i));
		ck_assert_uint_eq(walk.entry.file_size, 50 + i);
		ck_assert_uint_eq(walk.entry.time_ns, has_times ? 900 - i : 0);
		ck_assert(debug_list_has(&list, kind, &walk.entry));
	}
	ck_assert(!debug_walk_next(&walk) && !walk.failed);
}

TEST_ROWS(a_removed_entry_is_not_in_its_debug_list, ARRAY_SIZE(magics))
{
	const struct debug_list list = make_list(&layouts[0], row);
	struct debug_walk walk = debug_list_walk(&list);

	ck_assert(debug_walk_next(&walk) && debug_walk_next(&walk));
	put(ENTRY(0), ENTRY(2), 8);
	put(ENTRY(2) + 8, ENTRY(0), 8);
	put(ENTRY(1) + layouts[0].lock, 3, 4);
	ck_assert(!debug_list_has(&list, row, &walk.entry));
	ck_assert(!debug_walk_next(&walk) && walk.failed);
}

TEST(a_debug_list_that_goes_in_a_circle_fails_soon)
{
	const struct debug_list list = make_list(&layouts[0], DEBUG_LIST_PLAIN);
	struct debug_walk walk = debug_list_walk(&list);

	put(ENTRY(2), ENTRY(0), 8);
	while (debug_walk_next(&walk))
		ck_assert_uint_lt(walk.count, 10);
	ck_assert(walk.failed);
}
