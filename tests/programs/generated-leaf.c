// about: unnamed generated code with frame pointers, whose leaf has no frame and keeps its caller
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;interpret(;\[perf-[0-9]+.map\]){3}
#include "generated.h"
#include "program.h"

extern const char pattern[], pattern_end[];

__asm__(".text; pattern:\n"
#ifdef __x86_64__
	"push %rbp; mov %rsp,%rbp; call 1f; pop %rbp; ret\n"
	"1: push %rbp; mov %rsp,%rbp; call 2f; pop %rbp; ret\n"
	"2: dec %rdi; jnz 2b; ret\n"
#else
	"stp x29,x30,[sp,-16]!; mov x29,sp; bl 1f; ldp x29,x30,[sp],16; ret\n"
	"1: stp x29,x30,[sp,-16]!; mov x29,sp; bl 2f; ldp x29,x30,[sp],16; ret\n"
	"2: subs x0,x0,1; b.ne 2b; ret\n"
#endif
	"pattern_end:");

FRAME void interpret(void (*code)(long))
{
	for (long end = cpu_ms() + BUSY_MS; cpu_ms() < end;)
		code(1000000);
	clobber_frame_pointer();
}

int main(void)
{
	interpret((void (*)(long))copy_to_executable_memory(pattern, pattern_end));
}
