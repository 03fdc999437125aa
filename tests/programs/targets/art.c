/*
 * Stands in for ART: it lists dex files as ART does, and has an interpreter with ART's mark in its CFI.
 *
 * Each line of its input is a phase: NAME HOW FILE HEADER,... PC,...
 * It takes NAME as its own, and loads FILE, by "map" or "copy", always at the same address. It lists the
 * dex files at the offsets HEADER, and calls through the offsets PC, the outermost first. One with an
 * 's' after it goes through the switch interpreter. The innermost prints a line, and stays until the next.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define ROOM (1 << 20)

struct entry {
	struct entry *next, *previous;
	const char *file;
	uint64_t size, time_ns;
	uint32_t lock;
};

volatile struct {
	uint32_t version, action;
	struct entry *action_entry, *first;
	char magic[8];
	uint32_t flags, size, entry_size, sequence;
	uint64_t time_ns;
} descriptor __asm__("__dex_debug_descriptor") = { 1, .magic = { 'A', 'n', 'd', 'r', 'o', 'i', 'd',
								 '2' } };

static char *room;

typedef void callee(char *rest);
void interpret(char *rest, callee *function, const char *dex_pc);
void interpret_by_switch(char *rest, callee *function, const char *dex_pc);

/* Register 0 has the expression: push "DEX1", drop it, and take the register @number. */
#define MARK(number) \
	".cfi_escape 0x16, 0, 9, 0x0c, 0x44, 0x45, 0x58, 0x31, 0x13, 0x92, " #number ", 0\n"
#define FUNCTION(name, body)                                                                      \
	__asm__(".text\n.balign 4\n.type " #name ", %function\n" #name ":\n.cfi_startproc\n" body \
		".cfi_endproc\n.size " #name ", . - " #name)

#if defined(__x86_64__)
#define PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset " #name ", 0\n"
#define POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n.cfi_restore " #name "\n"
FUNCTION(interpret,
	 PUSH(rbx) PUSH(rbp) PUSH(r12) "mov %rdx, %r12\n" MARK(12) "call *%rsi\n" POP(r12) POP(rbp)
		 POP(rbx) "ret\n");
FUNCTION(interpret_by_switch, PUSH(rbx) "mov %rdx, %rbx\n" MARK(3) "call *%rsi\n" POP(rbx) "ret\n");
#elif defined(__aarch64__)
#define PUSH(a, b)                                                                       \
	"stp " #a ", " #b ", [sp, -16]!\n.cfi_adjust_cfa_offset 16\n.cfi_rel_offset " #a \
	", 0\n.cfi_rel_offset " #b ", 8\n"
#define POP(a, b)                                                                    \
	"ldp " #a ", " #b ", [sp], 16\n.cfi_adjust_cfa_offset -16\n.cfi_restore " #a \
	"\n.cfi_restore " #b "\n"
FUNCTION(interpret, PUSH(x29, x30) PUSH(x21, x22) "mov x22, x2\n" MARK(22) "blr x1\n" POP(x21, x22)
			    POP(x29, x30) "ret\n");
FUNCTION(interpret_by_switch,
	 PUSH(x19, x30) "mov x19, x2\n" MARK(19) "blr x1\n" POP(x19, x30) "ret\n");
#elif defined(__i386__)
#define PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 4\n.cfi_rel_offset " #name ", 0\n"
#define POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -4\n.cfi_restore " #name "\n"
#define CALL(pad, arguments)                                                    \
	"sub $" #pad ", %esp\n.cfi_adjust_cfa_offset " #pad "\nmov " #arguments \
	"(%esp), %eax\nmov %eax, (%esp)\n"                                      \
	"call *" #arguments "+4(%esp)\nadd $" #pad ", %esp\n.cfi_adjust_cfa_offset -" #pad "\n"
FUNCTION(interpret,
	 PUSH(ebx) PUSH(esi) "mov 20(%esp), %esi\n" MARK(6) CALL(4, 16) POP(esi) POP(ebx) "ret\n");
FUNCTION(interpret_by_switch,
	 PUSH(ebx) "mov 16(%esp), %ebx\n" MARK(3) CALL(8, 16) POP(ebx) "ret\n");
#elif defined(__arm__)
#define PUSH(a, b)                                                             \
	"push {" #a ", " #b "}\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset " #a \
	", 0\n.cfi_rel_offset " #b ", 4\n"
#define POP(a, b)                                                                                \
	"pop {" #a ", " #b "}\n.cfi_adjust_cfa_offset -8\n.cfi_restore " #a "\n.cfi_restore " #b \
	"\n"
FUNCTION(interpret, PUSH(r6, lr) PUSH(r4, r5) "mov r4, r2\n" MARK(4) "blx r1\n" POP(r4, r5)
			    POP(r6, lr) "bx lr\n");
FUNCTION(interpret_by_switch, PUSH(r4, lr) "mov r4, r2\n" MARK(4) "blx r1\n" POP(r4, lr) "bx lr\n");
#endif

static uint64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* Makes @first the head of the list, by adding or removing @entry. */
static void act(struct entry *first, struct entry *entry)
{
	descriptor.sequence++;
	descriptor.time_ns = now_ns(CLOCK_MONOTONIC);
	if (first == entry) {
		entry->time_ns = descriptor.time_ns;
		if (entry->next)
			entry->next->previous = entry;
	} else {
		entry->lock++;
	}
	if (first)
		first->previous = NULL;
	__sync_synchronize();
	descriptor.first = first;
	descriptor.sequence++;
}

static void work(char *unused)
{
	puts("ready");
	fflush(stdout);
	do {
		for (uint64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 3000000;
		     now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
			;
	} while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 30));
}

static void call(char *rest)
{
	const char *dex_pc = room + strtoul(rest, &rest, 0);

	if (*rest == 's')
		interpret_by_switch(rest + 2, rest[1] ? call : work, dex_pc);
	else
		interpret(rest + 1, *rest ? call : work, dex_pc);
}

static void load(const char *how, const char *path, char *headers)
{
	int fd = open(path, O_RDONLY), flags = MAP_PRIVATE | (room ? MAP_FIXED : 0);

	if (strcmp(how, "map") == 0) {
		room = mmap(room, ROOM, PROT_READ, flags, fd, 0);
	} else {
		room = mmap(room, ROOM, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
		if (read(fd, room, ROOM) <= 0)
			abort();
	}
	close(fd);
	while (headers) {
		struct entry *entry = malloc(sizeof(*entry));

		/* As in Android 9, the size is not that of all that the file refers to. */
		*entry = (struct entry){ descriptor.first, NULL,
					 room + strtoul(strsep(&headers, ","), NULL, 0), 112 };
		act(entry, entry);
	}
}

int main(void)
{
	char name[16], how[8], path[256], headers[256], pcs[256];

	while (scanf("%15s %7s %255s %255s %255s", name, how, path, headers, pcs) == 5) {
		while (descriptor.first)
			act(descriptor.first->next, descriptor.first);
		prctl(PR_SET_NAME, name);
		load(how, path, headers);
		call(pcs);
	}
}
