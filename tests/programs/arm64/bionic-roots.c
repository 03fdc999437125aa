// about: bionic's roots, in a stripped file whose names and CFI are only in .gnu_debugdata
// build: gcc $CFLAGS -fno-asynchronous-unwind-tables -fno-unwind-tables -nostdlib -static $SRC -o whole
// build: llvm-objcopy --only-keep-debug -R '.debug_[!f]*' -w whole mini && xz mini
// build: llvm-objcopy --strip-all --add-section .gnu_debugdata=mini.xz whole prog && rm whole mini.xz
// expect: (__libc_init;main|__start_thread;work);spin
#include <sched.h>

#include "program.h"

#define FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS)

/* As BIONIC_STOP_UNWIND: the roots are functions in C, and say so only after their prologues. */
#define STOP_UNWIND() __asm__ volatile(".cfi_undefined x30")

/* bionic's _start only jumps, and leaves in the link register what the loader had there. */
__asm__(".globl _start\n"
	".type _start, %function\n"
	"_start:\n"
	"	adr x30, 1f\n"
	"	b _start_main\n"
	"	bl _start\n"
	"1:	b 1b\n"
	"	.size _start, . - _start\n"
	".type make_thread, %function\n"
	"make_thread:\n"
	"	mov x8, 220\n"
	"	svc 0\n"
	"	cbz x0, __start_thread\n"
	"	ret\n"
	"	.size make_thread, . - make_thread\n"
	".type exit_thread, %function\n"
	"exit_thread:\n"
	"	mov x0, 0\n"
	"	mov x8, 93\n"
	"	svc 0\n"
	"	.size exit_thread, . - exit_thread\n");
void make_thread(long flags, void *stack, void *unused, void *tls);
_Noreturn void exit_thread(void);

static struct {
	_Alignas(16) char stack[65536];
	char tls[4096];
} memory;

static volatile int has_worked;

static FRAME void spin(void)
{
	burn(BUSY_MS / 2);
}

static FRAME void work(void)
{
	spin();
	has_worked = 1;
}

static FRAME void __start_thread(void)
{
	STOP_UNWIND();
	work();
	exit_thread();
}

FRAME int main(void)
{
	make_thread(FLAGS, memory.tls, NULL, memory.tls + 1024);
	spin();
	while (!has_worked)
		continue;
	return 0;
}

static FRAME void __libc_init(void)
{
	STOP_UNWIND();
	main();
	exit_thread();
}

static FRAME void _start_main(void)
{
	__libc_init();
	clobber_frame_pointer();
}
