/* Runs one shape of generated code, which the argument names. Each spends its time in one loop. */
#include "generated.h"
#include "program.h"

/* On arm64 a label has its right address only if that is not from the GOT. */
extern __attribute__((visibility("hidden"))) const char shapes[], throws[], endless[], rethrows[],
	handles[], dispatches[], subroutines[], shapes_end[];

/* What a compiler keeps before a function. On x86-64 it swallows the first instruction. */
#define DATA ".p2align 4; .fill 15,1,0x90; .byte 0xb8\n"

/*
 * throws: as in .NET, it ends in a call that never returns. Its locals hold a return address.
 * endless: as in HotSpot, it has no exit, keeps no frame pointer, and saves no other register.
 * rethrows, handles: HotSpot's stubs, which pop their return address and jump to a handler.
 * dispatches: .NET's stub, which looks the same, but pops a register that it has saved.
 * subroutines: PCRE2's, which share their caller's frame, and keep the return address in that.
 */
#ifdef __x86_64__
#define LOOP "1: dec %rdi; jnz 1b;"
__asm__(".text; .p2align 4; shapes:" DATA
	"throws: push %rbp; sub $32,%rsp; lea 32(%rsp),%rbp; mov 8(%rbp),%rax; mov %rax,8(%rsp);" LOOP
	"call *%rsi; int3\n" DATA
	"endless: sub $24,%rsp; mov %rbp,16(%rsp); xor %ebx,%ebx; xor %ebp,%ebp;" LOOP
	"call *%rsi; jmp 1b\n" DATA
	"rethrows: push %rbp; mov %rsp,%rbp; call 2f; int3; 2: push %rbp; mov %rsp,%rbp;" LOOP
	"pop %rbp; pop %rdx; jmp *%rsi\n" DATA
	"handles: push %rbp; mov %rsp,%rbp; call 2f; int3; 2: pop %rdx; jmp 3f; int3;"
	"3: push %rdx; push %rbp;" LOOP "and $-16,%rsp; pop %rbp; pop %rdx; jmp *%rsi\n" DATA
	"dispatches: push %rbp; mov %rsp,%rbp; call 2f; int3; 2: xor %edx,%edx; push %rdx;" LOOP
	"pop %rdx; jmp *%rsi\n" DATA
	"subroutines: sub $24,%rsp; call 2f; call *%rsi; add $24,%rsp; ret;"
	"2: pop (%rsp); call 3f; mov (%rsp),%rax; push %rax; ret;"
	"3: pop %r8;" LOOP "push %r8; ret\n"
	"shapes_end:");
#else
#define LOOP "1: subs x0,x0,1; b.ne 1b;"
#define RECORD "stp x29,x30,[sp,-16]!; mov x29,sp;"
__asm__(".text; .p2align 4; shapes:" DATA
	"throws: stp x29,x30,[sp,-32]!; mov x29,sp; str x30,[sp,16];" LOOP "blr x1; brk 0\n" DATA
	"endless: sub sp,sp,32; stp x29,x30,[sp,16]; mov x19,0; mov x29,0;" LOOP
	"blr x1; b 1b\n" DATA "rethrows:" RECORD "bl 2f; brk 0; 2:" RECORD "mov x30,0;" LOOP
	"ldp x29,x3,[sp],16; br x1\n" DATA "handles:" RECORD
	"bl 2f; brk 0; 2: mov x3,x30; mov x30,0; stp x29,x3,[sp,-16]!;" LOOP
	"ldp x29,x3,[sp],16; br x1\n" DATA "dispatches:" RECORD
	"bl 2f; brk 0; 2: stp x12,x13,[sp,-16]!;" LOOP "ldp x12,x13,[sp],16; br x1\n" DATA
	"subroutines: stp x29,x30,[sp,-32]!; bl 2f; blr x1; ldp x29,x30,[sp],32; ret;"
	"2: str x30,[sp,16]; bl 3f; ldr x30,[sp,16]; ret;"
	"3: mov x8,x30;" LOOP "ret x8\n"
	"shapes_end:");
#endif

static const struct {
	const char *name, *start;
} entries[] = {
	{ "throws", throws },	{ "endless", endless },	      { "rethrows", rethrows },
	{ "handles", handles }, { "dispatches", dispatches }, { "subroutines", subroutines }
};

FRAME void run(const char *code)
{
	ready();
	((void (*)(long, void (*)(void)))code)(-1, abort);
	clobber_frame_pointer();
}

int main(int argc, char **argv)
{
	char *code = copy_to_executable_memory(shapes, shapes_end);

	for (size_t i = 0; i < sizeof(entries) / sizeof(*entries); i++) {
		if (!strcmp(argv[1], entries[i].name))
			run(code + ((uintptr_t)entries[i].start - (uintptr_t)shapes));
	}
	return 1;
}
