// about: a thread started in bionic's way: a link register of zero, and TLS above the stack
// build: gcc $CFLAGS $NO_CFI $SRC -o prog
// expect: start_thread;spin
#include <sched.h>

#include "program.h"

#define FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS)

void make_thread(long flags, void *stack, void *unused, void *tls);
__asm__(".type make_thread, %function\n"
	"make_thread:\n"
	"	mov x8, 220\n"
	"	svc 0\n"
	"	cbz x0, 1f\n"
	"	ret\n"
	"1:	mov x29, 0\n"
	"	mov x30, 0\n"
	"	b start_thread\n"
	"	.size make_thread, . - make_thread\n");

static struct {
	_Alignas(16) char stack[65536];
	char tls[4096];
} memory;

FRAME void spin(void)
{
	burn(BUSY_MS);
}

FRAME __attribute__((noreturn)) void start_thread(void)
{
	spin();
	_exit(0);
}

int main(void)
{
	make_thread(FLAGS, memory.tls, NULL, memory.tls + 1024);
	for (;;)
		pause();
}
