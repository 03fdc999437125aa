/* Sleeps for 20 microseconds at a time, until that has taken BUSY_MS of CPU time. */
#include "program.h"

#include <sys/prctl.h>

int main(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	while (cpu_ms() < BUSY_MS)
		usleep(20);
	return 0;
}
