#include "sampler/probes/site_stub.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "core/cleanup.h"
#include "sampler/bpf/bpf_objects.h"

/* clang-format off */
#define MOVE(to, from) { BPF_ALU64 | BPF_MOV | BPF_X, to, from }
#define SET(to, number) { BPF_ALU64 | BPF_MOV | BPF_K, to, .imm = (number) }
#define ADD(to, number) { BPF_ALU64 | BPF_ADD | BPF_K, to, .imm = (number) }
#define STORE(base, offset, number) { BPF_ST | BPF_MEM | BPF_W, base, 0, offset, number }
#define SET_TO_MAP(to, fd) { BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, fd }, { 0 }
#define SKIP_ONE_IF_ZERO(tested) { BPF_JMP | BPF_JEQ | BPF_K, tested, .off = 1 }
#define CALL(helper) { BPF_JMP | BPF_CALL, .imm = BPF_FUNC_##helper }
/* clang-format on */

bool site_stub_attach(struct bpf_object *object, const struct bpf_program *program, uint32_t site,
		      int event)
{
	const struct bpf_insn code[] = {
		MOVE(BPF_REG_6, BPF_REG_1),
		/* probe_site_hit[0] = site; */
		STORE(BPF_REG_10, -4, 0),
		SET_TO_MAP(BPF_REG_1, bpf_object__find_map_fd_by_name(object, "probe_site_hit")),
		MOVE(BPF_REG_2, BPF_REG_10),
		ADD(BPF_REG_2, -4),
		CALL(map_lookup_elem),
		SKIP_ONE_IF_ZERO(BPF_REG_0),
		STORE(BPF_REG_0, 0, (int32_t)site),
		/* The rest is as in WRITER_PROGRAM. */
		MOVE(BPF_REG_1, BPF_REG_6),
		SET_TO_MAP(BPF_REG_2, bpf_object_writer_array(object, program)),
		SET(BPF_REG_3, 0),
		CALL(tail_call),
		SET(BPF_REG_0, 1),
		{ BPF_JMP | BPF_EXIT },
	};
	OWNED(close)
	int stub = bpf_prog_load(bpf_program__type(program), "dwprof_site", "Dual MIT/GPL", code,
				 ARRAY_SIZE(code), NULL);

	return stub >= 0 && !ioctl(event, PERF_EVENT_IOC_SET_BPF, stub);
}
