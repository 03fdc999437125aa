#include "symbols/kernel_query.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "core/stack.h"
#include "core/text.h"

/* More than the kernel's KSYM_SYMBOL_LEN. */
#define ANSWER_SIZE 1024

#define OBJECT_NAME "dwprof_names"

#define CALL_32_PREFIX "__ia32_sys_"
#define CALL_64_PREFIX "__x64_sys_"

// clang-format off
#define MOVE(to, from) { BPF_ALU64 | BPF_MOV | BPF_X, to, from }
#define SET(to, number) { BPF_ALU64 | BPF_MOV | BPF_K, to, .imm = (number) }
#define ADD(to, number) { BPF_ALU64 | BPF_ADD | BPF_K, to, .imm = (number) }
#define LOAD(to, base) { BPF_LDX | BPF_MEM | BPF_DW, to, base }
#define STORE(base, from) { BPF_STX | BPF_MEM | BPF_DW, base, from }
#define POINT_INTO(to, map) \
	{ BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_VALUE, .imm = (map) }, { 0 }
// clang-format on

#define LOOKUP_NAME_SIZE 64

struct lookup {
	char name[LOOKUP_NAME_SIZE];
	uint64_t address;
};

struct kernel_query {
	int program;
	int answers; /* a map of one string */
	char answer[ANSWER_SIZE];
	struct kernel_function function;
};

/*
 * Not through libbpf, which may print and raise the process's limits, and of which a program that
 * links libdwprof has a copy of its own. The kernel wants zeros in all of @attr that it ignores.
 */
static int call(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static int new_map(uint32_t size, uint32_t flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = size;
	attr.max_entries = 1;
	attr.map_flags = flags;
	memcpy(attr.map_name, OBJECT_NAME, sizeof(OBJECT_NAME));
	return call(BPF_MAP_CREATE, &attr);
}

/* @value is the map's only one, or NULL for a command that takes none. */
static int use_map(enum bpf_cmd command, int map, const void *value)
{
	const uint32_t key = 0;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = value ? (uintptr_t)&key : 0;
	attr.value = (uintptr_t)value;
	return call(command, &attr);
}

/* The verifier takes a format only from a map that can never change. */
static int new_format(void)
{
	static const char format[] = "%pS";
	OWNED(close) int map = new_map(sizeof(format), BPF_F_RDONLY_PROG);

	if (map < 0 || use_map(BPF_MAP_UPDATE_ELEM, map, format) ||
	    use_map(BPF_MAP_FREEZE, map, NULL))
		return -1;
	return take_fd(&map);
}

/* It is never attached. */
static int load_program(enum bpf_prog_type type, const struct bpf_insn *code, size_t count)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.prog_flags = type == BPF_PROG_TYPE_SYSCALL ? BPF_F_SLEEPABLE : 0;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = count;
	attr.license = (uintptr_t) "Dual MIT/GPL";
	memcpy(attr.prog_name, OBJECT_NAME, sizeof(OBJECT_NAME));
	return call(BPF_PROG_LOAD, &attr);
}

/* The program is bpf_snprintf(answer, ANSWER_SIZE, format, &argument, 8). */
static int load_printer(int answers, int format)
{
	const struct bpf_insn code[] = {
		LOAD(BPF_REG_1, BPF_REG_1),
		MOVE(BPF_REG_4, BPF_REG_10),
		ADD(BPF_REG_4, -8),
		STORE(BPF_REG_4, BPF_REG_1),
		POINT_INTO(BPF_REG_1, answers),
		SET(BPF_REG_2, ANSWER_SIZE),
		POINT_INTO(BPF_REG_3, format),
		SET(BPF_REG_5, 8),
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf },
		{ BPF_JMP | BPF_EXIT },
	};

	return load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, code, ARRAY_SIZE(code));
}

/* The program is bpf_kallsyms_lookup_name(name, size, 0, &address), on a struct lookup. */
static int load_finder(int lookups)
{
	const struct bpf_insn code[] = {
		POINT_INTO(BPF_REG_1, lookups),
		MOVE(BPF_REG_4, BPF_REG_1),
		ADD(BPF_REG_4, offsetof(struct lookup, address)),
		SET(BPF_REG_2, LOOKUP_NAME_SIZE),
		SET(BPF_REG_3, 0),
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_kallsyms_lookup_name },
		{ BPF_JMP | BPF_EXIT },
	};

	return load_program(BPF_PROG_TYPE_SYSCALL, code, ARRAY_SIZE(code));
}

/* Returns whether the program has left an answer. */
static bool run_program(int program, uint64_t address)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	attr.test.ctx_in = (uintptr_t)&address;
	attr.test.ctx_size_in = sizeof(address);
	return call(BPF_PROG_TEST_RUN, &attr) == 0 && (int32_t)attr.test.retval > 0;
}

struct kernel_query *kernel_query_new(void)
{
	OWNED(kernel_query_free) struct kernel_query *query = malloc(sizeof(*query));
	OWNED(close) int format = new_format();

	if (!query)
		return NULL;
	*query = (struct kernel_query){ .program = -1, .answers = new_map(ANSWER_SIZE, 0) };
	if (format >= 0 && query->answers >= 0)
		query->program = load_printer(query->answers, format);
	return query->program >= 0 ? TAKE(query) : NULL;
}

void kernel_query_free(struct kernel_query *query)
{
	if (!query)
		return;
	close_cleanup(&query->program);
	close_cleanup(&query->answers);
	free(query);
}

/* Leaves the address 0 if there is no such name, or before Linux 5.16. */
static void look_up(struct lookup *lookup)
{
	OWNED(close) int map = new_map(sizeof(*lookup), 0);
	OWNED(close) int finder = map < 0 ? -1 : load_finder(map);

	if (finder < 0 || use_map(BPF_MAP_UPDATE_ELEM, map, lookup))
		return;
	run_program(finder, 0);
	use_map(BPF_MAP_LOOKUP_ELEM, map, lookup);
}

/*
 * On x86-64 a system call without arguments has two names, and the kernel may give the 32-bit one.
 */
static void prefer_64_bit_name(char *name, uint64_t start)
{
	struct lookup twin = { 0 };

	if (!text_starts_with(name, CALL_32_PREFIX))
		return;
	snprintf(twin.name, sizeof(twin.name), CALL_64_PREFIX "%s", name + strlen(CALL_32_PREFIX));
	look_up(&twin);
	if (twin.address == start)
		memcpy(name, twin.name, strlen(twin.name) + 1);
}

/* "bpf_prog_" and the program's tag; the kernel's own bpf_prog_put() and the like have none. */
static bool is_bpf_program(const char *name)
{
	return text_starts_with(name, "bpf_prog_") &&
	       strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == 2 * (size_t)BPF_TAG_SIZE;
}

/* The answer is "NAME+0xOFFSET/0xSIZE", with " [MODULE]" in a module; or the bare address. */
const struct kernel_function *kernel_query_find(struct kernel_query *query, uint64_t address)
{
	char *name = query->answer, *offset;
	const char *module;

	if (!run_program(query->program, address) ||
	    use_map(BPF_MAP_LOOKUP_ELEM, query->answers, name))
		return NULL;
	offset = strchr(name, '+');
	if (!offset)
		return NULL;
	*offset++ = '\0';
	module = strchr(offset, '[');
	if (!module)
		module = is_bpf_program(name) ? KALLSYMS_BPF_MODULE : MODULE_KERNEL;
	query->function =
		(struct kernel_function){ address - strtoull(offset, NULL, 16), name, module };
	prefer_64_bit_name(name, query->function.start);
	return &query->function;
}
