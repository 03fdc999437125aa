/* Makes system calls within two signal handlers, one for each of 32-bit x86's signal frames. */
#include <signal.h>

#include "program.h"

FRAME void with_info(int number, siginfo_t *info, void *context)
{
	for (long end = cpu_ms() + BUSY_MS / 4; cpu_ms() < end;) {
		for (int i = 0; i < 1000; i++)
			getppid();
	}
}

FRAME void plain(int number)
{
	raise(SIGUSR2);
}

int main(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = plain }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_sigaction = with_info, .sa_flags = SA_SIGINFO },
		  NULL);
	raise(SIGUSR1);
}
