/*
 * With no argument, runs ./first and ./second in turn, all under one PID. With one, works in the
 * function that -DWORK names, and renames itself halfway.
 */
#include <linux/sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "program.h"

FRAME void WORK(void)
{
	burn(15);
}

FRAME void renamed(void)
{
	burn(15);
}

static pid_t run_as(pid_t pid, const char *program)
{
	struct clone_args how = { .exit_signal = SIGCHLD,
				  .set_tid = pid ? (unsigned long)&pid : 0,
				  .set_tid_size = pid != 0 };
	pid_t child = syscall(SYS_clone3, &how, sizeof(how));

	if (child < 0)
		exit(1);
	if (child == 0) {
		execl(program, program, "work", NULL);
		_exit(1);
	}
	return wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		WORK();
		prctl(PR_SET_NAME, "new name");
		renamed();
	}
	for (int i = 0, pid = 0; argc == 1 && i < 6; i++)
		pid = run_as(pid, i % 2 ? "./second" : "./first");
}
