/* Spends its time in `exec`, in `exit` or in returning from a `signal`, as its argument says. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "program.h"

#define TOUCHED_BYTES (1 << 20)

FRAME void again(const char *program)
{
	if (cpu_ms() < BUSY_MS / 2)
		execl(program, program, "exec", NULL);
}

FRAME void leave(void)
{
	keep(memset(malloc(TOUCHED_BYTES), 1, TOUCHED_BYTES));
	_exit(0);
}

FRAME void handler(int number)
{
}

FRAME void storm(void)
{
	signal(SIGUSR1, handler);
	while (cpu_ms() < BUSY_MS / 2)
		raise(SIGUSR1);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "exec"))
		again(argv[0]);
	if (!strcmp(argv[1], "signal"))
		storm();
	for (int i = 0; i < 200 && !strcmp(argv[1], "exit"); i++) {
		if (fork() == 0)
			leave();
		wait(NULL);
	}
}
