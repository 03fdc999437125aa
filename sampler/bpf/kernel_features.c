#include "sampler/bpf/kernel_features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "core/cleanup.h"
#include "sampler/bpf/kernel_types.h"

/* The tracepoint's own data, whether it is a preemption, the two tasks, and the state. */
#define SWITCH_PARAMETERS_WITH_STATE 5

DEFINE_OWNED(struct btf, btf__free)

/* Every tracepoint and every helper has a typedef of a pointer to its function. */
static const struct btf_type *find_prototype(const struct btf *btf, const char *name)
{
	int id = btf ? btf__find_by_name_kind(btf, name, BTF_KIND_TYPEDEF) : -1;

	if (id < 0)
		return NULL;
	return btf__type_by_id(btf, btf__type_by_id(btf, btf__type_by_id(btf, id)->type)->type);
}

/* The kernel attaches no program that reads beyond a tracepoint's arguments. */
static bool has_tracepoint(const char *name, int argument_count)
{
	const struct bpf_insn read_last[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1,
		  (int16_t)((argument_count - 1) * sizeof(uint64_t)) },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	OWNED(close)
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", read_last,
				    ARRAY_SIZE(read_last), NULL);
	OWNED(close) int link = program < 0 ? -1 : bpf_raw_tracepoint_open(name, program);

	return link >= 0;
}

static struct wait_features probe_without_btf(void)
{
	return (struct wait_features){
		.has_resume_tracepoint = has_tracepoint("sched_exit_tp", 1),
		.has_switch_state =
			has_tracepoint("sched_switch", SWITCH_PARAMETERS_WITH_STATE - 1),
	};
}

struct wait_features kernel_features_for_waits(void)
{
	OWNED(btf__free) struct btf *btf = btf__parse_raw(KERNEL_TYPES_PATH);
	const struct btf_type *on_switch = find_prototype(btf, "btf_trace_sched_switch");

	if (!btf)
		return probe_without_btf();
	return (struct wait_features){
		.has_iterators = true,
		.has_resume_tracepoint = find_prototype(btf, "btf_trace_sched_exit_tp"),
		.has_switch_state =
			on_switch && btf_vlen(on_switch) >= SWITCH_PARAMETERS_WITH_STATE,
		.reads_other_threads = find_prototype(btf, "btf_bpf_copy_from_user_task"),
	};
}

bool kernel_features_has_cookies(void)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_TRACEPOINT, BPF_FUNC_get_attach_cookie, NULL) >
	       0;
}
