/* Makes system calls until it gets input. Then it loads a BPF program, and has the kernel run it. */
#include <linux/bpf.h>
#include <poll.h>

#include "program.h"

#define STEPS 2000

int main(void)
{
	static struct bpf_insn code[STEPS + 2] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	static union bpf_attr load, run;
	static char packet[64];

	ready();
	while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0)) {
		for (int i = 0; i < 1000; i++)
			getppid();
	}
	for (int i = 1; i <= STEPS; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[STEPS + 1].code = BPF_JMP | BPF_EXIT;
	load = (union bpf_attr){ .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				 .insn_cnt = STEPS + 2,
				 .insns = (unsigned long)code,
				 .license = (unsigned long)"MIT",
				 .prog_name = "multiply" };
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (unsigned long)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	while (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0)
		continue;
	perror("bpf");
	return 1;
}
