#include "sampler/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>

#include "tests/support/unit.h"

DEFINE_OWNED(struct btf, btf__free)

/* struct task { long state; union { pid_t pid; }; struct other *next; }, and struct other. */
static int write_kernel_types(void)
{
	OWNED(btf__free) struct btf *kernel = btf__new_empty();
	int other = btf__add_struct(kernel, "other", 0);
	int word = btf__add_int(kernel, "long", 8, BTF_INT_SIGNED);
	int pid = btf__add_typedef(kernel, "pid_t", word);
	int pointer = btf__add_ptr(kernel, other);
	int either = btf__add_union(kernel, NULL, 8);
	int fd = memfd_create("types", 0);
	const void *bytes;
	uint32_t size;

	btf__add_field(kernel, "pid", pid, 0, 0);
	btf__add_struct(kernel, "task", 24);
	btf__add_field(kernel, "state", word, 0, 0);
	btf__add_field(kernel, NULL, either, 64, 0);
	btf__add_field(kernel, "next", pointer, 128, 0);
	bytes = btf__raw_data(kernel, &size);
	ck_assert_int_eq(write(fd, bytes, size), size);
	return fd;
}

TEST(excerpt_has_the_wanted_struct_and_what_it_holds_but_not_what_it_points_to)
{
	OWNED(btf__free) struct btf *wanted = btf__new_empty();
	OWNED(btf__free) struct btf *excerpt = NULL;
	OWNED(close) int kernel_fd = write_kernel_types();
	OWNED(close) int fd = -1;
	const struct btf_member *members;
	char path[32];

	btf__add_struct(wanted, "task___dwprof", 4);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", kernel_fd);
	assert_ok(kernel_types_excerpt(path, wanted, &fd));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	excerpt = btf__parse_raw(path);
	ck_assert_ptr_nonnull(excerpt);

	members = btf_members(btf__type_by_id(excerpt, btf__find_by_name(excerpt, "task")));
	ck_assert_str_eq(btf__name_by_offset(excerpt, members[2].name_off), "next");
	ck_assert_uint_eq(members[2].offset, 128);
	members = btf_members(btf__type_by_id(excerpt, members[1].type));
	ck_assert_str_eq(btf__name_by_offset(excerpt, members[0].name_off), "pid");
	ck_assert_int_eq(btf__resolve_size(excerpt, members[0].type), 8);
	ck_assert_int_lt(btf__find_by_name(excerpt, "other"), 0);
}
