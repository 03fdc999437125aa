#include "unwind/x86/patterns_64.h"

#include <string.h>

#include "unwind/x86/surroundings.h"

/* The distances within which the parts of a clone stub follow each other. */
#define NUMBER_TO_SYSCALL 48
#define SYSCALL_TO_CHILD 16
#define CHILD_TO_END 40
#define SYSCALL_TO_BIONIC_CHILD 32
#define BIONIC_CHILD_SIZE 7

/* How far before a retpoline's return its trap may be. */
#define TRAP_TO_RETURN 32

/* How far setcontext goes on after it has pushed its destination. */
#define PUSH_TO_RETURN 48

/* How far bionic's longjmp reaches before and after it has unmasked the stack pointer. */
#define POP_TO_UNMASK 64
#define UNMASK_TO_RETURN 32

#define ENDBR_SIZE 4

#define SPECULATION_TRAP "\xf3\x90\x0f\xae\xe8"	   /* pause; lfence */
#define DROP_AND_RETURN "\x48\x8d\x64\x24\x08\xc3" /* lea rsp, [rsp + 8]; ret */
#define SYSCALL "\x0f\x05"
#define CLEAR_FRAME_POINTER "\x31\xed" /* xor ebp, ebp */
#define BIONIC_CHILD "\x5f\x5e\xe8"    /* pop rdi; pop rsi; call */

/* rt_sigreturn is number 15. A handler returns to the move, and a sample can be after the call. */
static bool is_signal_trampoline(const struct surroundings *around, bool is_return)
{
	static const char wide[] = "\x48\xc7\xc0\x0f\0\0\0" SYSCALL;
	static const char narrow[] = "\xb8\x0f\0\0\0" SYSCALL;

	return FIND(around, is_return ? REACH : REACH - 9, REACH, wide) >= 0 ||
	       FIND(around, is_return ? REACH : REACH - 7, REACH, narrow) >= 0;
}

/* The stack pointer is at a struct ucontext, whose struct sigcontext is in <asm/sigcontext.h>. */
static void make_signal_rule(struct rule *rule)
{
	static const uint8_t order[] = { X86_64_R8,  X86_64_R9,	 X86_64_R10, X86_64_R11, X86_64_R12,
					 X86_64_R13, X86_64_R14, X86_64_R15, X86_64_RDI, X86_64_RSI,
					 X86_64_RBP, X86_64_RBX, X86_64_RDX, X86_64_RAX, X86_64_RCX,
					 X86_64_RSP, X86_64_RIP };
	const int sigcontext = 5 * X86_64_WORD;

	rule->is_signal = true;
	for (int i = 0; i < (int)ARRAY_SIZE(order); i++) {
		struct place place = place_at(X86_64_RSP, sigcontext + i * X86_64_WORD);

		if (order[i] == X86_64_RSP)
			rule->cfa = place;
		else if (order[i] == X86_64_RIP)
			rule->return_address = place;
		else
			rule_save(rule, order[i], place);
	}
}

/* clone is number 56, which musl moves into al, and clone3 is 435. */
static bool is_clone(const struct surroundings *around, int syscall)
{
	int first = syscall - NUMBER_TO_SYSCALL;

	return FIND(around, first, syscall, "\xb8\x38\0\0\0") >= 0 ||
	       FIND(around, first, syscall, "\xb0\x38") >= 0 ||
	       FIND(around, first, syscall, "\xb8\xb3\x01\0\0") >= 0;
}

/* The stub of another system call may lie just before. */
static int find_clone(const struct surroundings *around)
{
	int syscall = REACH - SYSCALL_TO_CHILD - CHILD_TO_END - 1;

	do
		syscall = FIND(around, syscall + 1, REACH - 2, SYSCALL);
	while (syscall >= 0 && !is_clone(around, syscall));
	return syscall;
}

/*
 * Both threads come out of the system call and test its result. The parent returns. The child
 * clears the frame pointer, calls the thread's function, and exits. In bionic it comes last,
 * and only pops the function and its argument for a call.
 */
static bool make_clone_rule(const struct surroundings *around, bool is_return, struct rule *rule)
{
	int syscall = find_clone(around), child, end;

	if (syscall < 0)
		return false;
	child = FIND(around, syscall, syscall + SYSCALL_TO_CHILD, CLEAR_FRAME_POINTER);
	end = FIND(around, child, child + CHILD_TO_END, SYSCALL);
	if (child < 0) {
		child = FIND(around, syscall, syscall + SYSCALL_TO_BIONIC_CHILD, BIONIC_CHILD);
		end = child + BIONIC_CHILD_SIZE;
	}
	if (child < 0 || end < 0 || REACH > end)
		return false;
	rule->is_root = REACH >= child;
	rule->is_root_in_child = !rule->is_root;
	rule->cfa = place_sum(X86_64_RSP, X86_64_WORD);
	rule->return_address = place_at(PLACE_CFA, -X86_64_WORD);
	return rule->is_root || !is_return;
}

/*
 * glibc's setcontext and swapcontext move to the context's stack, push its rip, and return. All
 * that while they look as if they had been called from there. The offset is that in ucontext_t.
 */
static bool is_entering_context(const struct surroundings *around)
{
	static const char push[] = "\xa8\0\0\0\x51"; /* mov rcx, [REGISTER + 0xa8]; push rcx */
	static const char end[] = "\x31\xc0\xc3";    /* xor eax, eax; ret */
	int at = FIND(around, REACH - PUSH_TO_RETURN, REACH - 4, push);

	return at >= 0 && memcmp(around->bytes + at - 3, "\x48\x8b", 2) == 0 &&
	       FIND(around, at, at + PUSH_TO_RETURN, end) >= REACH - 2;
}

/*
 * bionic's longjmp loads the masked registers of its destination, and then makes a call on that
 * stack. Its CFI is empty, and its return goes to the destination.
 */
static bool is_ending_longjmp(const struct surroundings *around, bool is_return)
{
	static const char unmask[] = "\x48\x31\xcc\x49\x31\xcb"; /* xor rsp, rcx; xor r11, rcx */
	static const char end[] = "\x4c\x89\x1c\x24\xc3";	 /* mov [rsp], r11; ret */
	int at = FIND(around, REACH - UNMASK_TO_RETURN, REACH + (is_return ? 0 : POP_TO_UNMASK),
		      unmask);

	return at >= 0 && FIND(around, at, at + UNMASK_TO_RETURN, end) >= REACH - 4;
}

/*
 * Boost.Context starts a fibre by a jump, and plants the code after that as its return address. The
 * push makes it look like part of a function.
 */
static bool is_fibre_start(const struct surroundings *around)
{
	static const char start[] = "\x55\xff\xe3";	 /* push rbp; jmp rbx */
	static const char finish[] = "\x48\x31\xff\xe8"; /* xor rdi, rdi; call _exit */
	const int at = FIND(around, REACH - 3, REACH, start), end = at + (int)strlen(start);

	return at >= 0 && FIND(around, end, end + ENDBR_SIZE, finish) >= 0;
}

bool x86_64_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			      struct rule *rule)
{
	const struct surroundings around = surroundings_read(reader, address);

	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->certainty = CERTAINTY_PROVEN;
	rule->is_dead_end = (!is_return && is_entering_context(&around)) ||
			    is_ending_longjmp(&around, is_return);
	rule->is_root = is_fibre_start(&around);
	if (rule->is_dead_end || rule->is_root)
		return true;
	if (!is_signal_trampoline(&around, is_return))
		return make_clone_rule(&around, is_return, rule);
	make_signal_rule(rule);
	return true;
}

/* The instruction before pushes the word before the slot (psABI, "Procedure Linkage Table"). */
bool x86_64_is_lazy_binding(struct code_reader *reader, uint64_t address, uint64_t slot)
{
	uint8_t push[6] = { 0xff, 0x35 }, found[sizeof(push)];
	uint32_t displacement = slot - X86_64_WORD - address;

	memcpy(push + 2, &displacement, sizeof(displacement));
	return code_reader_read(reader, address - sizeof(found), found, sizeof(found)) ==
		       sizeof(found) &&
	       memcmp(found, push, sizeof(push)) == 0;
}

bool x86_64_ends_probe_loop(struct code_reader *reader, uint64_t address)
{
	static const uint8_t loop_end[] = { 0x4c, 0x39, 0xdc, 0x75 }; /* cmp rsp, r11; jne */
	uint8_t found[sizeof(loop_end)];

	return code_reader_read(reader, address + 1 - sizeof(found), found, sizeof(found)) ==
		       sizeof(found) &&
	       memcmp(found, loop_end, sizeof(loop_end)) == 0;
}

/* mov %REGISTER, (%rsp); ret */
static bool replaces_return_address(const uint8_t bytes[5])
{
	return (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x89 && (bytes[2] & 0xc7) == 0x04 &&
	       bytes[3] == 0x24 && bytes[4] == 0xc3;
}

bool x86_64_starts_retpoline(struct code_reader *reader, uint64_t next, uint64_t target)
{
	uint8_t after = 0, bytes[sizeof(DROP_AND_RETURN) - 1] = { 0 };

	/* The trap begins with a pause; or, in lld's PLT, with a jump to that. */
	code_reader_read(reader, next, &after, sizeof(after));
	if (after != (uint8_t)SPECULATION_TRAP[0] && (after != 0xe9 || target > next))
		return false;
	code_reader_read(reader, target, bytes, sizeof(bytes));
	return replaces_return_address(bytes) || memcmp(bytes, DROP_AND_RETURN, sizeof(bytes)) == 0;
}

bool x86_64_ends_retpoline(struct code_reader *reader, uint64_t address)
{
	const struct surroundings around = surroundings_read(reader, address);

	return (replaces_return_address(around.bytes + REACH) ||
		replaces_return_address(around.bytes + REACH - 4)) &&
	       FIND(&around, REACH - TRAP_TO_RETURN, REACH, SPECULATION_TRAP) >= 0;
}

bool x86_64_enters_handler(struct code_reader *reader, uint64_t address)
{
	static const char pops[] = "\x48\x89\xcc\x59\xff\xe1"; /* mov rsp, rcx; pop rcx; jmp rcx */
	static const char returns[] = "\x48\x89\xcc\xc3";      /* before gcc 8 */
	const struct surroundings around = surroundings_read(reader, address);

	return FIND(&around, REACH - 4, REACH, pops) >= 0 ||
	       FIND(&around, REACH - 3, REACH, returns) >= 0;
}
