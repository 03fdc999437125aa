/*
 * old-kernel COMMAND... runs a command with only what Linux 4.14 had: no later system call, no
 * later field or flag of a perf event, and no BPF. The limits are from that release's uapi headers.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAST_CALL SYS_statx
#define FLAG_BITS 29 /* up to attr.namespaces */
#define ATTR_END offsetof(struct perf_event_attr, __reserved_2)

#define ANSWER_IF(test, number, answer) \
	BPF_JUMP(BPF_JMP | (test) | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, answer)

static int install_filter(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ANSWER_IF(BPF_JGT, LAST_CALL, SECCOMP_RET_ERRNO | ENOSYS),
		ANSWER_IF(BPF_JEQ, SYS_bpf, SECCOMP_RET_ERRNO | EINVAL),
		ANSWER_IF(BPF_JEQ, SYS_perf_event_open, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			    &program);
}

static int is_known(const struct seccomp_notif *call)
{
	static const struct perf_event_attr zeros;
	struct perf_event_attr attr;
	struct iovec here = { &attr, sizeof(attr) };
	struct iovec there = { (void *)call->data.args[0], sizeof(attr) };
	__u64 flags;

	if (process_vm_readv((pid_t)call->pid, &here, 1, &there, 1, 0) != sizeof(attr))
		return 0;
	memcpy(&flags, (char *)&attr + offsetof(struct perf_event_attr, read_format) + 8, 8);
	return !(flags >> FLAG_BITS) && attr.sample_type < 2 * PERF_SAMPLE_PHYS_ADDR &&
	       attr.read_format < 2 * PERF_FORMAT_GROUP &&
	       (attr.type != PERF_TYPE_SOFTWARE || attr.config <= PERF_COUNT_SW_BPF_OUTPUT) &&
	       memcmp((char *)&attr + ATTR_END, &zeros, sizeof(attr) - ATTR_END) == 0;
}

static void answer_calls(int listener)
{
	for (;;) {
		struct seccomp_notif call = { 0 };
		struct seccomp_notif_resp answer = { 0 };

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		answer.id = call.id;
		if (is_known(&call))
			answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		else
			answer.error = -EINVAL;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
}

int main(int argc, char **argv)
{
	int listener = install_filter();

	if (listener < 0)
		err(1, "seccomp");
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		answer_calls(listener);
	}
	execvp(argv[1], argv + 1);
	err(1, "%s", argv[1]);
}
