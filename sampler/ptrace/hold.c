/*
 * PTRACE_SEIZE sends no signal, and when a tracer dies the kernel lets its tracees go on: see
 * ptrace(2). A thread that never stops cannot be detached in any other way, so each hold has a
 * tracer thread of its own.
 */
#include "sampler/ptrace/hold.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "core/clock.h"
#include "sampler/targets/proc.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

/* Most uninterruptible sleeps are short. A runnable thread may only be waiting for a CPU. */
#define SLEEPER_PATIENCE_NS (50 * NS_PER_MS)
#define PATIENCE_NS (5 * NS_PER_S)
#define POLL_US 50

struct hold {
	uint32_t tid;
	hold_visitor *visit;
	void *context;
};

static struct error *explain_refusal(uint32_t tid, int code)
{
	uint32_t tracer = proc_thread_status(tid).tracer;

	if (code != EPERM)
		return error_system(code, "cannot trace thread %u", tid);
	if (tracer)
		return error_new(EBUSY,
				 "thread %u is being traced by process %u, and can have only one "
				 "tracer: detach that first",
				 tid, tracer);
	if (geteuid() == 0)
		return error_new(EPERM,
				 "no permission to trace thread %u: it is the kernel's, or "
				 "CAP_SYS_PTRACE is missing, or a security policy forbids it",
				 tid);
	return error_new(EPERM, "no permission to trace thread %u: use sudo%s", tid,
			 proc_read_number(YAMA_SCOPE, 0) > 0
				 ? " (kernel.yama.ptrace_scope restricts even its owner)"
				 : ", or run as its owner");
}

/*
 * Leaves @info zeros if the thread does not stop. To reap a stop would clear the signal that caused
 * it, which would then be lost if dwprof were killed: hence WNOWAIT.
 */
static void await_stop(uint32_t tid, siginfo_t *info)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	while (!waitid(P_PID, tid, info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) &&
	       !info->si_pid) {
		uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;

		if (waited_ns > PATIENCE_NS || (waited_ns > SLEEPER_PATIENCE_NS &&
						strchr("DZX", proc_thread_status(tid).state)))
			return;
		usleep(POLL_US);
	}
}

static void *trace(void *argument)
{
	const struct hold *hold = argument;
	siginfo_t info = { 0 };
	struct error *error;
	uintptr_t signal;

	if (ptrace(PTRACE_SEIZE, hold->tid, NULL, NULL)) {
		int code = errno;

		return code == ESRCH || !proc_thread_is_alive(hold->tid)
			       ? NULL
			       : explain_refusal(hold->tid, code);
	}
	ptrace(PTRACE_INTERRUPT, hold->tid, NULL, NULL);
	await_stop(hold->tid, &info);
	if (info.si_code != CLD_TRAPPED)
		return proc_thread_is_alive(hold->tid)
			       ? hold->visit(hold->context, hold->tid, false)
			       : NULL;
	error = hold->visit(hold->context, hold->tid, true);
	/* A stop that is no ptrace event is that of a signal on its way in. */
	signal = info.si_status >> 8 ? 0 : info.si_status;
	ptrace(PTRACE_DETACH, hold->tid, NULL, signal);
	return error;
}

/* Ctrl-Z waits until the thread is let go, or it would keep that stopped too. */
struct error *hold_thread(uint32_t tid, hold_visitor *visit, void *context)
{
	struct hold hold = { tid, visit, context };
	sigset_t suspend, before;
	void *error = NULL;
	pthread_t tracer;
	int code;

	sigemptyset(&suspend);
	sigaddset(&suspend, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &suspend, &before);
	code = pthread_create(&tracer, NULL, trace, &hold);
	if (code)
		error = error_system(code, "cannot start a thread");
	else
		pthread_join(tracer, &error);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}
