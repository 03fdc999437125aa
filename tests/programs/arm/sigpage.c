// about: handlers with no restorer, which return through the kernel's [sigpage], one within the other
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;.*;outer;.*;inner;spin
#include <signal.h>

#include "program.h"

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME __attribute__((target("arm"))) void inner(int number)
{
	spin();
}

FRAME __attribute__((target("thumb"))) void outer(int number)
{
	raise(SIGUSR2);
}

/* The C library's sigaction() would add a restorer of its own. */
static void handle(int number, void (*handler)(int), unsigned long flags)
{
	const unsigned long action[5] = { (unsigned long)handler, flags };

	syscall(SYS_rt_sigaction, number, action, NULL, 8);
}

int main(void)
{
	handle(SIGUSR1, outer, 0);
	handle(SIGUSR2, inner, SA_SIGINFO);
	raise(SIGUSR1);
}
