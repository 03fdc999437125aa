/*
 * Two generated functions, whose frames differ in size, take turns at one address for good.
 *
 *   replaced-code mprotect|mmap|rwx leaf|caller
 *
 * The first word is what comes between them. A caller spends its time in work().
 */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "program.h"

#define ROOM 4096
#define TURN_ROUNDS 20000000

/* On arm64 a label has its right address only if that is not from the GOT. */
extern __attribute__((visibility("hidden"))) const char small[], large[], large_end[];

/* A word that the smaller frame's rule would take for the return address is cleared. */
#ifdef __x86_64__
#define FUNCTION(clear, size)                                                                     \
	"sub $" size ",%rsp; movq $0," clear "(%rsp); test %rsi,%rsi; jz 1f; call *%rsi; jmp 2f;" \
	"1: dec %rdi; jnz 1b; 2: add $" size ",%rsp; ret\n"
__asm__(".text; small:" FUNCTION("8", "24") "large:" FUNCTION("24", "88") "large_end:");
#else
#define FUNCTION(link, size)                                                                  \
	"sub sp,sp," size "; str xzr,[sp,8]; str x30,[sp," link "]; cbz x1,1f; blr x1; b 2f;" \
	"1: subs x0,x0,1; b.ne 1b; 2: ldr x30,[sp," link "]; add sp,sp," size "; ret\n"
__asm__(".text; small:" FUNCTION("8", "16") "large:" FUNCTION("48", "80") "large_end:");
#endif

static char *code;
static void (*callee)(long rounds);

FRAME void work(long rounds)
{
	while (--rounds)
		keep(NULL);
}

static void generate(const char *means, const char *pattern)
{
	size_t size = (uintptr_t)large_end - (uintptr_t)large;

	if (!code || !strcmp(means, "mmap"))
		code = mmap(code, ROOM, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | (code ? MAP_FIXED : 0), -1, 0);
	if (!strcmp(means, "mprotect"))
		mprotect(code, ROOM, PROT_READ | PROT_WRITE);
	memcpy(code, pattern, size);
	if (!strcmp(means, "mprotect"))
		mprotect(code, ROOM, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(code, code + size);
}

/* The callers are so many that the larger frame's rule leads to the return address of one. */
#define CALLER(name, call)    \
	FRAME void name(void) \
	{                     \
		call;         \
	}

CALLER(fifth, ((void (*)(long, void (*)(long)))code)(TURN_ROUNDS, callee))
CALLER(fourth, fifth())
CALLER(third, fourth())
CALLER(second, third())
CALLER(first, second())

int main(int argc, char **argv)
{
	callee = strcmp(argv[2], "caller") ? NULL : work;
	generate(argv[1], small);
	ready();
	for (unsigned turn = 0;; turn++) {
		generate(argv[1], turn % 2 ? large : small);
		first();
	}
}
