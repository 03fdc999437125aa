// about: a fibre from makecontext, on heap memory that is full of stale return addresses
// build: gcc $CFLAGS $SRC -o prog
// expect: (__start_context|\[libc.so.6\]);entry;spin
// end: root
#include <ucontext.h>

#include "program.h"

#define STACK_WORDS 8192

FRAME void spin(void)
{
	burn(BUSY_MS / 2);
}

FRAME void entry(void)
{
	spin();
}

FRAME void *stale_stack(void)
{
	void **words = malloc(2 * STACK_WORDS * sizeof(*words));

	for (int i = 0; i < 2 * STACK_WORDS; i++)
		words[i] = __builtin_return_address(0);
	return words;
}

int main(void)
{
	ucontext_t scheduler, fibre;

	getcontext(&fibre);
	fibre.uc_stack = (stack_t){ stale_stack(), 0, STACK_WORDS * sizeof(void *) };
	fibre.uc_link = &scheduler;
	makecontext(&fibre, entry, 0);
	swapcontext(&scheduler, &fibre);
}
