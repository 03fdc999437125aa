/*
 * Moves the stack pointer in a loop while the CFI stays as it was, over zeros and over the return
 * addresses of an earlier recursion. PUSH and POP give the function a frame, and GIVE_BACK is how
 * it releases what the loop took.
 */
#include "program.h"

#ifndef GIVE_BACK
#define PUSH ""
#define POP ""
#define GIVE_BACK "add %rdi,%rsp"
#endif

void probe(long bytes);

__asm__(".text; .globl probe; .type probe,%function; probe: .cfi_startproc\n" PUSH "\n"
	"mov %rdi,%r11\n"
	"1: sub $4096,%rsp; test %rsp,8(%rsp); sub $4096,%r11; jg 1b\n" GIVE_BACK "\n" POP "\n"
	"ret; .cfi_endproc; .size probe, . - probe");

FRAME void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	clobber_frame_pointer();
}

FRAME void loop(void)
{
	litter(4096);
	for (long end = cpu_ms() + BUSY_MS; cpu_ms() < end;) {
		for (int i = 0; i < 10000; i++)
			probe(128 << 10);
	}
}

int main(void)
{
	loop();
	quit();
}
