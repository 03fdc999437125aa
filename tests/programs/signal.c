// about: a signal handler, through the signal frame into the interrupted function
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;wait_here;[^;]+;handler;spin
#include <signal.h>
#include <sys/time.h>

#include "program.h"

static volatile sig_atomic_t waiting, done;

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME void handler(int number)
{
	if (waiting && !done) {
		spin();
		done = 1;
	}
}

FRAME void wait_here(void)
{
	for (waiting = 1; !done;)
		clobber_frame_pointer();
}

int main(void)
{
	struct itimerval often = { .it_value.tv_usec = 1000, .it_interval.tv_usec = 1000 };

	signal(SIGVTALRM, handler);
	setitimer(ITIMER_VIRTUAL, &often, NULL);
	wait_here();
}
