#include <sys/mman.h>

#include "core/stack.h"
#include "symbols/kallsyms.h"
#include "tests/support/unit.h"

static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000100 t __do_sys_getpid\n"
			      "ffffffff81000100 T __x64_sys_getpid\n"
			      "ffffffff81000180 t pipe_read$d47f1e9a3b5c4d6e8f708192a3b4c5d6\n"
			      "ffffffff81000200 T schedule\n"
			      "ffffffff81000300 T _etext\n"
			      "ffffffff81000400 D jiffies\n"
			      "ffffffffc0002000 t xfs_read\t[xfs]\n"
			      "ffffffffc0002100 d xfs_table\t[xfs]\n"
			      "ffffffff80001000 t below\t[low]\n"
			      "ffffffffc0001000 t bpf_prog_6deef7357e7b4530_filter\t[bpf]\n";

static void open_text(struct kallsyms *kallsyms, const char *text)
{
	OWNED(close) int fd = memfd_create("kallsyms", 0);
	char path[32];

	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_ok(kallsyms_open(kallsyms, path));
}

static const struct {
	uint64_t address;
	const char *name, *module;
	bool reads_all;
} examples[] = {
	{ 0xffffffff81000110, "__x64_sys_getpid", MODULE_KERNEL },
	{ 0xffffffff81000190, "pipe_read", MODULE_KERNEL },
	{ 0xffffffff810002ff, "schedule", MODULE_KERNEL },
	{ 0xffffffff81000310, .reads_all = true },
	{ 0xffffffffc0002010, "xfs_read", "[xfs]", true },
	{ 0xffffffffc0002110, .reads_all = true },
	{ 0xffffffff80001010, "below", "[low]", true },
	{ 0xffffffffc0001010, "bpf_prog_6deef7357e7b4530_filter", "[bpf]", true },
};

TEST_ROWS(the_kernel_is_read_as_far_as_an_address_needs, ARRAY_SIZE(examples))
{
	CLEANUP(kallsyms_deinit) struct kallsyms kallsyms = { 0 };
	const struct kernel_function *function;

	open_text(&kallsyms, listing);
	assert_ok(kallsyms_need(&kallsyms, examples[row].address));
	function = kallsyms_find(&kallsyms, examples[row].address);
	ck_assert_pstr_eq(function ? function->name : NULL, examples[row].name);
	ck_assert_pstr_eq(function ? function->module : NULL, examples[row].module);
	ck_assert_int_eq(!kallsyms.file, examples[row].reads_all);
	ck_assert(!kallsyms.is_hidden);
}

TEST(the_end_of_the_code_is_no_function_in_a_list_with_crlf)
{
	CLEANUP(kallsyms_deinit) struct kallsyms kallsyms = { 0 };

	open_text(&kallsyms, "ffffffff81000200 T schedule\r\nffffffff81000300 T _etext\r\n");
	assert_ok(kallsyms_need(&kallsyms, UINT64_MAX));
	ck_assert_str_eq(kallsyms_find(&kallsyms, 0xffffffff81000210)->name, "schedule");
	ck_assert_ptr_null(kallsyms_find(&kallsyms, 0xffffffff81000310));
}

TEST(hidden_addresses_name_nothing)
{
	CLEANUP(kallsyms_deinit) struct kallsyms kallsyms = { 0 };

	open_text(&kallsyms, "0000000000000000 T _stext\n0000000000000000 t xfs_read\t[xfs]\n");
	assert_ok(kallsyms_need(&kallsyms, 0xffffffff81000110));
	ck_assert(kallsyms.is_hidden);
	ck_assert_ptr_null(kallsyms_find(&kallsyms, 0xffffffff81000110));
}
