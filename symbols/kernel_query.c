#include "symbols/kernel_query.h"

#include <bpf/bpf.h>

#include "core/stack.h"
#include "core/text.h"

/* More than the kernel's KSYM_SYMBOL_LEN. */
#define ANSWER_SIZE 1024

// clang-format off
#define MOVE(to, from) { BPF_ALU64 | BPF_MOV | BPF_X, to, from }
#define SET(to, number) { BPF_ALU64 | BPF_MOV | BPF_K, to, .imm = (number) }
#define ADD(to, number) { BPF_ALU64 | BPF_ADD | BPF_K, to, .imm = (number) }
#define LOAD(to, base) { BPF_LDX | BPF_MEM | BPF_DW, to, base }
#define STORE(base, from) { BPF_STX | BPF_MEM | BPF_DW, base, from }
#define POINT_INTO(to, map) \
	{ BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_VALUE, .imm = (map) }, { 0 }
// clang-format on

struct kernel_query {
	int program;
	int answers; /* a map of one string */
	char answer[ANSWER_SIZE];
	struct kernel_function function;
};

static int new_map(uint32_t size, uint32_t flags)
{
	const struct bpf_map_create_opts options = { sizeof(options), .map_flags = flags };

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, "dwprof_names", sizeof(uint32_t), size, 1,
			      &options);
}

/* The verifier takes a format only from a map that can never change. */
static int new_format(void)
{
	static const char format[] = "%pS";
	OWNED(close) int map = new_map(sizeof(format), BPF_F_RDONLY_PROG);

	if (map < 0 || bpf_map_update_elem(map, &(uint32_t){ 0 }, format, BPF_ANY) ||
	    bpf_map_freeze(map))
		return -1;
	return take_fd(&map);
}

/* The program is bpf_snprintf(answer, ANSWER_SIZE, format, &argument, 8). It is never attached. */
static int load_program(int answers, int format)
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

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "dwprof_names", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), NULL);
}

struct kernel_query *kernel_query_new(void)
{
	OWNED(kernel_query_free) struct kernel_query *query = malloc(sizeof(*query));
	OWNED(close) int format = new_format();

	if (!query)
		return NULL;
	*query = (struct kernel_query){ .program = -1, .answers = new_map(ANSWER_SIZE, 0) };
	if (format >= 0 && query->answers >= 0)
		query->program = load_program(query->answers, format);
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

/* "bpf_prog_" and the program's tag; the kernel's own bpf_prog_put() and the like have none. */
static bool is_bpf_program(const char *name)
{
	return text_starts_with(name, "bpf_prog_") &&
	       strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == 2 * (size_t)BPF_TAG_SIZE;
}

/* The answer is "NAME+0xOFFSET/0xSIZE", with " [MODULE]" in a module; or the bare address. */
const struct kernel_function *kernel_query_find(struct kernel_query *query, uint64_t address)
{
	struct bpf_test_run_opts run = { sizeof(run), .ctx_in = &address,
					 .ctx_size_in = sizeof(address) };
	char *name = query->answer, *offset;
	const char *module;

	if (bpf_prog_test_run_opts(query->program, &run) || (int32_t)run.retval <= 0 ||
	    bpf_map_lookup_elem(query->answers, &(uint32_t){ 0 }, name))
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
	return &query->function;
}
