/*
 * A JIT compiler that announces its one function through gdb's interface.
 *
 *   gdb-jit plain|Android1|Android2 [LIBRARY]
 *
 * The function is jit.even_0 until there is a file "fork". Then a child keeps announcing it anew,
 * with the same entry and the same memory: as jit.odd_1, jit.even_2 and so on. Each name is for the
 * calls from even() or from odd(). Those from unannounced() have none.
 *
 * A LIBRARY is this same file, and has the descriptor to use.
 */
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "jit_object.h"
#include "program.h"

#define ROOM 4096
#define TURN_MS 30

struct jit_descriptor __jit_debug_descriptor = { 1 };

extern __attribute__((visibility("hidden"))) const char loop[], loop_end[];

#ifdef __x86_64__
__asm__(".text; loop: dec %rdi; jnz loop; ret; loop_end:");
#else
__asm__(".text; loop: subs x0,x0,1; b.ne loop; ret; loop_end:");
#endif

static struct jit_descriptor *list = &__jit_debug_descriptor;
static struct jit_entry entry;
static void (*code)(long rounds);

/* As ART does, it writes through one mapping and runs another. */
static void generate(void)
{
	int fd = memfd_create("code-cache", 0);

	if (ftruncate(fd, ROOM))
		exit(1);
	code = mmap(NULL, ROOM, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	memcpy(mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), loop, loop_end - loop);
	__builtin___clear_cache((char *)code, (char *)code + ROOM);
}

static void announce(unsigned turn)
{
	static struct jit_object object;
	char text[JIT_NAME_SIZE];
	const char *name = text;

	snprintf(text, sizeof(text), "jit.%s_%u", turn % 2 ? "odd" : "even", turn);
	jit_describe(&object, (uintptr_t)code, loop_end - loop, &name, 1);
	jit_register(list, &entry, &object, sizeof(object));
}

#define CALLER(name)                                                 \
	FRAME void name(void)                                        \
	{                                                            \
		for (long end = cpu_ms() + TURN_MS; cpu_ms() < end;) \
			code(1000000);                               \
	}

CALLER(even)
CALLER(odd)
CALLER(unannounced)

int main(int argc, char **argv)
{
	if (argc > 2)
		list = dlsym(dlopen(argv[2], RTLD_NOW), "__jit_debug_descriptor");
	memcpy(list->magic, argv[1], strnlen(argv[1], sizeof(list->magic)));
	generate();
	announce(0);
	ready();
	while (access("fork", F_OK))
		even();
	if (fork()) {
		for (;; usleep(10 * TURN_MS * 1000))
			even();
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* The child goes on under its parent's name, until there is a file "replace". */
	while (access("replace", F_OK))
		even();
	for (unsigned turn = 1;; turn++) {
		jit_unregister(list, &entry);
		if (turn % 3 == 0)
			unannounced();
		announce(turn);
		(turn % 2 ? odd : even)();
	}
}
