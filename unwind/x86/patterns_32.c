#include "unwind/x86/patterns_32.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/epilogue.h"
#include "unwind/x86/surroundings.h"

/* The distances within which the parts of a clone stub follow each other. */
#define NUMBER_TO_SYSCALL 40
#define SYSCALL_TO_TEST 8
#define SYSCALL_TO_END 56
#define MAX_CHILD_SIZE 32

/* How far setcontext goes on after it has switched stacks. */
#define SWITCH_TO_RETURN 32

#define SYSCALL "\xcd\x80"	   /* int 0x80 */
#define TEST_RESULT "\x85\xc0"	   /* test eax, eax */
#define LONG_BREAKPOINT "\xcd\x03" /* int 3, as Go writes it */
#define JUMP_IF_ZERO 0x74
#define JUMP_IF_NOT_ZERO 0x75

bool x86_make_signal_rule(struct rule *rule, int offset)
{
	static const uint8_t positions[] = {
		[X86_EDI] = 4, [X86_ESI] = 5,  [X86_EBP] = 6,  [X86_ESP] = 7,  [X86_EBX] = 8,
		[X86_EDX] = 9, [X86_ECX] = 10, [X86_EAX] = 11, [X86_EIP] = 14,
	};

	rule->is_signal = true;
	for (unsigned number = 0; number < ARRAY_SIZE(positions); number++) {
		struct place place = place_at(X86_ESP, offset + positions[number] * X86_WORD);

		if (number == X86_ESP)
			rule->cfa = place;
		else if (number == X86_EIP)
			rule->return_address = place;
		else
			rule_save(rule, number, place);
	}
	return true;
}

/*
 * A handler with SA_SIGINFO returns to rt_sigreturn, number 173. Any other returns to sigreturn,
 * number 119, which first pops the signal's number. A sample can be just after the system call,
 * unless the next function begins there.
 */
static bool recognise_trampoline(struct code_reader *reader, uint64_t address,
				 const struct surroundings *around, bool is_return,
				 struct rule *rule)
{
	static const char plain[] = "\x58\xb8\x77\0\0\0" SYSCALL;
	static const char with_info[] = "\xb8\xad\0\0\0" SYSCALL;
	struct instruction next;
	int reach;

	if (FIND(around, REACH, REACH, plain) >= 0)
		return x86_make_signal_rule(rule, X86_SIGCONTEXT);
	if (FIND(around, REACH, REACH, with_info) >= 0)
		return x86_make_signal_rule(rule, X86_RT_SIGCONTEXT);
	if (is_return)
		return false;
	reach = !code_reader_decode(reader, address, &next) || next.is_padding ||
				next.flow == FLOW_TRAP ||
				FIND(around, REACH, REACH, LONG_BREAKPOINT) >= 0
			? 7
			: 5;
	if (FIND(around, REACH - reach - 1, REACH, plain) >= 0)
		return x86_make_signal_rule(rule, X86_SIGCONTEXT - X86_WORD);
	return FIND(around, REACH - reach, REACH, with_info) >= 0 &&
	       x86_make_signal_rule(rule, X86_RT_SIGCONTEXT);
}

/* clone is number 120, which musl moves into al, and clone3 is 435. */
static bool is_clone(const struct surroundings *around, int syscall)
{
	int first = syscall - NUMBER_TO_SYSCALL;

	return FIND(around, first, syscall, "\xb8\x78\0\0\0") >= 0 ||
	       FIND(around, first, syscall, "\xb0\x78") >= 0 ||
	       FIND(around, first, syscall, "\xb8\xb3\x01\0\0") >= 0;
}

/* The parts of a clone stub, as indexes in its surroundings. */
struct clone_stub {
	int parted; /* the two threads run the same code up to here */
	int child;
	int child_end;
};

/* The child calls the thread's function, and then exits by a system call or traps. */
static int find_child_end(struct code_reader *reader, uint64_t base, int child)
{
	struct instruction instruction;
	bool has_called = false;

	for (int at = child; at < child + MAX_CHILD_SIZE; at += instruction.size) {
		if (!code_reader_decode(reader, base + at, &instruction) ||
		    (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_CALL &&
		     instruction.flow != FLOW_TRAP))
			break;
		if (has_called &&
		    (instruction.flow == FLOW_TRAP ||
		     (instruction.clobbered == BIT(X86_EAX) && instruction.size >= 2)))
			return at + instruction.size;
		has_called |= instruction.flow == FLOW_CALL;
	}
	return -1;
}

/* Both threads come out of the system call and test its result. glibc first branches on errors. */
static bool parse_clone(struct code_reader *reader, uint64_t base,
			const struct surroundings *around, int syscall, struct clone_stub *stub)
{
	int at = FIND(around, syscall, syscall + SYSCALL_TO_TEST, TEST_RESULT);
	const uint8_t *bytes = around->bytes;

	if (at < 0 || !is_clone(around, syscall))
		return false;
	at += sizeof(TEST_RESULT) - 1;
	if (FIND(around, at, at, "\x0f\x8c") >= 0) /* jl, with 32 bits of distance */
		at += 6;
	if (bytes[at] != JUMP_IF_ZERO && bytes[at] != JUMP_IF_NOT_ZERO)
		return false;
	stub->parted = at + 2;
	stub->child = stub->parted + (bytes[at] == JUMP_IF_ZERO ? (int8_t)bytes[at + 1] : 0);
	stub->child_end = find_child_end(reader, base, stub->child);
	return stub->child_end >= 0;
}

/* The parent has saved some registers, so its rule comes from its way to the return. */
static bool make_parent_rule(struct code_reader *reader, uint64_t address, struct rule *rule)
{
	CLEANUP(paths_deinit) struct paths paths = { reader, callees_may_return };
	const struct location at = { reader->abi, .address = address };

	if (!epilogue_derive(&paths, &at, CERTAINTY_PROVEN, rule))
		return false;
	rule->is_simple = false;
	rule->is_root_in_child = true;
	return true;
}

static bool recognise_clone(struct code_reader *reader, uint64_t address,
			    const struct surroundings *around, bool is_return, struct rule *rule)
{
	int syscall = REACH - SYSCALL_TO_END - 1;
	struct clone_stub stub;

	do
		syscall = FIND(around, syscall + 1, REACH - 2, SYSCALL);
	while (syscall >= 0 && !parse_clone(reader, address - REACH, around, syscall, &stub));
	if (syscall < 0)
		return false;
	rule->is_root = REACH - is_return >= stub.child && REACH - is_return < stub.child_end;
	return rule->is_root ||
	       (!is_return && REACH < stub.parted && make_parent_rule(reader, address, rule));
}

/*
 * glibc's setcontext and swapcontext move to the context's stack, push its eip, and return. All
 * that while they look as if they had been called from there. The offsets are those in ucontext_t.
 */
static bool is_entering_context(const struct surroundings *around)
{
	static const char switches[] = "\x8b\x60\x30"; /* mov esp, [eax + 0x30] */
	static const char end[] = "\x8b\x40\x40\xc3";  /* mov eax, [eax + 0x40]; ret */
	int at = FIND(around, REACH - SWITCH_TO_RETURN, REACH - 3, switches);

	return at >= 0 && FIND(around, at, at + SWITCH_TO_RETURN, end) >= REACH - 3;
}

static bool is_entering_handler(const struct surroundings *around)
{
	static const char pops[] = "\x89\xcc\x59\xff\xe1"; /* mov esp, ecx; pop ecx; jmp ecx */
	static const char returns[] = "\x89\xcc\xc3";	   /* before gcc 8 */

	return FIND(around, REACH - 3, REACH, pops) >= 0 ||
	       FIND(around, REACH - 2, REACH, returns) >= 0;
}

bool x86_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			   struct rule *rule)
{
	const struct surroundings around = surroundings_read(reader, address);

	rule_init(rule, FOUND_BY_ANALYSIS);
	rule->certainty = CERTAINTY_PROVEN;
	rule->is_dead_end =
		!is_return && (is_entering_context(&around) || is_entering_handler(&around));
	return rule->is_dead_end ||
	       recognise_trampoline(reader, address, &around, is_return, rule) ||
	       recognise_clone(reader, address, &around, is_return, rule);
}

bool x86_enters_handler(struct code_reader *reader, uint64_t address)
{
	const struct surroundings around = surroundings_read(reader, address);

	return is_entering_handler(&around);
}
