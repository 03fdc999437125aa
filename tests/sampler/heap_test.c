#include "bpf/heap.h"
#include "sampler/heap/allocator_names.h"
#include "tests/support/unit.h"

static const uint64_t sizes[] = { 0, 1, 1000, 65535, 65536, 65537, UINT64_C(1) << 40 };

/* The random numbers are spread evenly, and there are as many as the interval has bytes. */
TEST_ROWS(mean_weight_of_a_block_is_its_size, ARRAY_SIZE(sizes))
{
	const uint64_t interval = 65536;
	uint64_t sum = 0;

	for (uint64_t random = 0; random <= UINT32_MAX; random += BIT(32) / interval)
		sum += heap_weigh(sizes[row], interval, random);
	ck_assert_uint_eq(sum, sizes[row] * interval);
}

static const struct {
	const char *symbol, *function;
} symbols[] = {
	{ "_rjem_sdallocx", "sdallocx" },
	{ "mi_zalloc", "zalloc" },
	{ "_ZnamSt11align_val_tRKSt9nothrow_t", "operator new" },
	{ "_ZdlPvmSt11align_val_t", "operator delete" },
	{ "_ZnwmPv" },	/* placement new... */
	{ "_ZdlPvS_" }, /* ...and its delete */
	{ "zalloc" },
	{ "malloc_usable_size" },
};

TEST_ROWS(allocators_functions_are_told_from_others, ARRAY_SIZE(symbols))
{
	enum allocator_family family;
	const struct allocator_function *found = allocator_names_find(symbols[row].symbol, &family);

	ck_assert_pstr_eq(found ? found->name : NULL, symbols[row].function);
}
