/* A list in this very process is changed, read, and asked what it had at the moments between. */
#include "core/clock.h"
#include "modules/jit/debug_index.h"
#include "modules/process_memory.h"
#include "tests/programs/jit_object.h"
#include "tests/support/unit.h"

#define CODE 0x70000
#define CODE_SIZE 0x40
#define MANY 20000

static const char *const magics[] = { "", "Android1", "Android2" };

static struct jit_descriptor list = { 1 };
static struct debug_reader reader;
static struct debug_index known;
static size_t read_count;

static struct slot {
	struct jit_entry entry;
	struct jit_object object;
} * slots;

static bool read_memory(void *memory, uint64_t address, void *to, size_t size)
{
	read_count++;
	return process_memory_read(getpid(), address, to, size) == size;
}

static void start(enum debug_list_kind kind, size_t slot_count)
{
	memcpy(list.magic, magics[kind], strlen(magics[kind]));
	reader.list = (struct debug_list){ (uintptr_t)&list, ARCH_HOST, read_memory };
	slots = calloc(slot_count, sizeof(*slots));
}

/* A time after all that has happened, and before all that is to come. */
static uint64_t moment(void)
{
	uint64_t time_ns = clock_ns(CLOCK_MONOTONIC) + 1;

	while (clock_ns(CLOCK_MONOTONIC) <= time_ns)
		continue;
	return time_ns;
}

static void catch_up(void)
{
	CLEANUP(debug_news_deinit) struct debug_news news = { getpid() };

	assert_ok(debug_reader_read(&reader, &news));
	assert_ok(debug_index_update(&known, &news, 0, false));
}

static void add_all(size_t slot, uint64_t address, const char *const *names, unsigned count)
{
	jit_describe(&slots[slot].object, address, CODE_SIZE, names, count);
	jit_register(&list, &slots[slot].entry, &slots[slot].object, sizeof(struct jit_object));
}

static void add(size_t slot, uint64_t address, const char *name)
{
	add_all(slot, address, &name, 1);
}

static void drop(size_t slot)
{
	jit_unregister(&list, &slots[slot].entry);
}

static const char *name_at(uint64_t address, uint64_t time_ns)
{
	const struct debug_function *function = debug_index_find(&known, address, time_ns);

	return function ? function->code.name : "none";
}

TEST_ROWS(announced_code_names_only_its_own_time, ARRAY_SIZE(magics))
{
	uint64_t first_ns, missed_ns, unread_ns, last_ns, after_ns;

	start(row, 1);
	add(0, CODE, "first");
	catch_up();
	first_ns = moment();
	catch_up();
	drop(0);
	add(0, CODE, "missed");
	missed_ns = moment();
	drop(0);
	add(0, CODE, "last");
	unread_ns = moment();
	catch_up();
	last_ns = moment();
	catch_up();
	drop(0);
	after_ns = moment();
	catch_up();

	ck_assert_str_eq(name_at(CODE, first_ns), "first");
	ck_assert_str_eq(name_at(CODE, missed_ns), "none");
	ck_assert_str_eq(name_at(CODE, unread_ns), row == DEBUG_LIST_PLAIN ? "none" : "last");
	ck_assert_str_eq(name_at(CODE + CODE_SIZE - 1, last_ns), "last");
	ck_assert_str_eq(name_at(CODE + CODE_SIZE, last_ns), "none");
	ck_assert_str_eq(name_at(CODE, after_ns), "none");
}

TEST_ROWS(code_of_art_does_not_name_what_ran_before_it, 2)
{
	uint64_t before_ns = moment();

	start(DEBUG_LIST_ANDROID_1 + row, 1);
	add(0, CODE, "later");
	catch_up();
	ck_assert_str_eq(name_at(CODE, before_ns), "none");
	ck_assert_str_eq(name_at(CODE, moment()), "later");
}

TEST_ROWS(packed_functions_keep_their_names_throughout, 2)
{
	uint64_t unpacked_ns;

	start(DEBUG_LIST_ANDROID_1 + row, 3);
	add(0, CODE, "seen");
	catch_up();
	add(1, CODE + CODE_SIZE, "unseen");
	unpacked_ns = moment();
	add_all(2, CODE, (const char *[]){ "seen", "unseen" }, 2);
	drop(0);
	drop(1);
	catch_up();
	ck_assert_str_eq(name_at(CODE, unpacked_ns), "seen");
	ck_assert_str_eq(name_at(CODE + CODE_SIZE, unpacked_ns), "unseen");
}

TEST(packed_successor_does_not_name_a_collected_function)
{
	uint64_t collected_ns;

	start(DEBUG_LIST_ANDROID_1, 2);
	add_all(0, CODE, (const char *[]){ "kept", "collected" }, 2);
	catch_up();
	collected_ns = moment();
	add_all(1, CODE, (const char *[]){ "kept", "successor" }, 2);
	drop(0);
	catch_up();
	ck_assert_str_eq(name_at(CODE, collected_ns), "kept");
	ck_assert_str_eq(name_at(CODE + CODE_SIZE, collected_ns), "none");
	ck_assert_str_eq(name_at(CODE + CODE_SIZE, moment()), "successor");
}

TEST(collected_method_that_is_still_listed_does_not_name_new_code)
{
	uint8_t code[CODE_SIZE] = { 1 };
	uint64_t own_ns;

	start(DEBUG_LIST_ANDROID_1, 1);
	add(0, (uintptr_t)code, "collected");
	catch_up();
	own_ns = moment();
	ck_assert_str_eq(name_at((uintptr_t)code, own_ns), "collected");
	*(volatile uint8_t *)&code[CODE_SIZE - 1] = 2;
	ck_assert_str_eq(name_at((uintptr_t)code, moment()), "none");
	ck_assert_str_eq(name_at((uintptr_t)code, own_ns), "collected");
}

TEST(what_the_zygote_adds_at_the_end_is_found)
{
	start(DEBUG_LIST_ANDROID_2, 3);
	jit_register(&list, &slots[0].entry, NULL, 0);
	add(1, CODE, "app");
	catch_up();
	jit_describe(&slots[2].object, CODE + CODE_SIZE, CODE_SIZE, (const char *[]){ "zygote" },
		     1);
	slots[2].entry = (struct jit_entry){ NULL, &slots[0].entry, &slots[2].object,
					     sizeof(struct jit_object), moment() };
	slots[0].entry.next = &slots[2].entry;
	reader.next_sweep_ns -= NS_PER_S;
	catch_up();
	ck_assert_str_eq(name_at(CODE + CODE_SIZE, moment()), "zygote");
}

TEST_ROWS(long_list_costs_only_what_is_new, 2)
{
	start(row, MANY + 1);
	for (size_t i = 0; i < MANY; i++)
		add(i, CODE + i * CODE_SIZE, "old");
	catch_up();
	/* However slowly this runs, no sweep of the plain list is due. */
	if (row == DEBUG_LIST_PLAIN)
		reader.next_sweep_ns = UINT64_MAX / 2;
	read_count = 0;
	add(MANY, CODE - CODE_SIZE, "new");
	catch_up();
	ck_assert_uint_lt(read_count, 40);
	reader.next_sweep_ns = UINT64_MAX / 2;
	drop(7);
	catch_up();
	ck_assert_uint_lt(read_count, 80);
	ck_assert_str_eq(name_at(CODE - CODE_SIZE, moment()), "new");
	ck_assert_str_eq(name_at(CODE + 7 * CODE_SIZE, moment()), "none");
	ck_assert_str_eq(name_at(CODE + (MANY - 1) * CODE_SIZE, moment()), "old");
}

TEST(removed_objects_are_freed)
{
	size_t one_size;

	start(DEBUG_LIST_ANDROID_2, 2);
	add(0, CODE, "lasting");
	catch_up();
	one_size = known.size;
	while (known.size < 2 * MIB) {
		add(1, CODE + CODE_SIZE, "passing");
		catch_up();
		drop(1);
		catch_up();
		known.removed_size = 0;
	}
	known.removed_size = known.size - one_size;
	assert_ok(debug_index_update(&known, &(struct debug_news){ 0 }, moment() + 2 * NS_PER_S,
				     false));
	ck_assert_uint_eq(known.size, one_size);
	ck_assert_str_eq(name_at(CODE, moment()), "lasting");
}

TEST(file_over_the_limit_is_counted_and_not_read)
{
	start(DEBUG_LIST_PLAIN, 2);
	add(0, CODE, "small");
	jit_register(&list, &slots[1].entry, slots, DEBUG_FILE_MAX_BYTES + 1);
	catch_up();
	ck_assert_uint_eq(known.skipped_count, 1);
	ck_assert_str_eq(name_at(CODE, moment()), "small");
}
