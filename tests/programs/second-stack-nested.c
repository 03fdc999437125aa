// about: a thread goes on to a second stack and a third, which end within their mappings
// build: gcc $CFLAGS -pthread $SRC -o prog
// expect: [^;]+;[^;]+;worker;call_on_stack;(descend;){101}call_on_stack;spin
// end: root
#include <pthread.h>

#include "second-stack.h"

FRAME void spin(void)
{
	announce();
	burn(BUSY_MS);
}

static int depth = 100;

FRAME void descend(void)
{
	char buffer[1000];

	keep(buffer);
	if (depth--)
		descend();
	else
		call_on_stack(spin, map_stack(SECOND_STACK_SIZE));
	clobber_frame_pointer();
}

FRAME void *worker(void *unused)
{
	call_on_stack(descend, map_stack(SECOND_STACK_SIZE));
	return NULL;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
}
