/* Code analysis of x86-64. Each sample's comment is its source, with a bar at the position. */
#include "unwind/analysis/analysis.h"

#include "runtimes/runtime.h"
#include "tests/support/unit.h"
#include "unwind/analysis/callees.h"

#ifndef WITHOUT_ZYDIS

#define START 0x10000
#define SP X86_64_RSP
#define FP X86_64_RBP
#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

struct snippet {
	const uint8_t *bytes;
	size_t size;
	size_t position;
};

struct memory {
	struct code_source source;
	const struct snippet *sample;
	size_t bytes_read;
};

static size_t read_memory(struct code_source *source, uint64_t address, void *to, size_t size)
{
	struct memory *memory = container_of(source, struct memory, source);

	memcpy(to, memory->sample->bytes + (address - START), size);
	memory->bytes_read += size;
	return size;
}

static bool derive_in(struct memory *memory, bool is_return, struct rule *rule)
{
	const struct code code = { NULL, &memory->source, START, START + memory->sample->size };
	const struct unwind_extensions extensions = runtime_extensions();
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };
	const struct location at = {
		&abi_x86_64, &extensions, &cache, code, START + memory->sample->position, is_return
	};
	bool found;

	assert_ok(analysis_derive(&at, CERTAINTY_GUESSED, rule, &found));
	return found;
}

static bool derive(const struct snippet *sample, bool is_return, struct rule *rule)
{
	return derive_in(&(struct memory){ { read_memory }, sample }, is_return, rule);
}

static void assert_place(struct place found, struct place expected)
{
	ck_assert_int_eq(found.kind, expected.kind);
	ck_assert_int_eq(found.base, expected.base);
	ck_assert_int_eq(found.offset, expected.offset);
}

static struct place saved_place(const struct rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->saved_count; i++) {
		if (rule->saved[i].number == number)
			return rule->saved[i].place;
	}
	return (struct place){ 0 };
}

/* pop %r15; push %rbp; mov %rsp,%rbp; push %rsi; push %r15; ret */
#define SHARED_PROLOGUE "\x41\x5f\x55\x48\x89\xe5\x56\x41\x57\xc3"

static const struct {
	size_t position;
	bool frames_caller;
	int32_t cfa_offset;
	struct place return_address;
} shared_prologue[] = {
	{ 0, true, 8, { PLACE_AT, PLACE_CFA, .offset = -8 } },
	{ 2, true, 0, { PLACE_SUM, X86_64_R15 } },
	{ 3, true, 8, { PLACE_SUM, X86_64_R15 } },
	{ 6, false, 0, { PLACE_SUM, X86_64_R15 } },
	{ 9, false, 8, { PLACE_AT, PLACE_CFA, .offset = -8 } },
};

TEST_ROWS(shared_prologue_tells_whether_its_caller_has_a_frame_yet, ARRAY_SIZE(shared_prologue))
{
	const struct snippet sample = { CODE(SHARED_PROLOGUE), shared_prologue[row].position };
	struct rule rule;

	ck_assert(derive(&sample, false, &rule));
	ck_assert_int_eq(rule.frames_caller, shared_prologue[row].frames_caller);
	assert_place(rule.cfa, place_sum(SP, shared_prologue[row].cfa_offset));
	assert_place(rule.return_address, shared_prologue[row].return_address);
}

static const struct {
	struct snippet sample;
	bool is_return;
	uint8_t cfa_base;
	int32_t cfa_offset;
	int32_t saved_fp; /* from the CFA; 0 if it is still in its register */
	enum certainty certainty;
} frames[] = {
	/* A leaf's locals and saved registers: push %rbx; push %rbp; sub $24,%rsp; | dec %rdi; add
	   $24,%rsp; pop %rbp; pop %rbx; ret */
	{ { CODE("\x53\x55\x48\x83\xec\x18\x48\xff\xcf\x48\x83\xc4\x18\x5d\x5b\xc3"), 6 },
	  false,
	  SP,
	  48,
	  -24,
	  CERTAINTY_PROVEN },
	/* A block after the return that aligns the stack, as V8's to throw: push %rbp; mov
	   %rsp,%rbp; call *%rbx; test %eax,%eax; je 1f; leave; mov %r15,%rsp; ret; 1: mov
	   %rsp,%r10; sub $8,%rsp; and $-16,%rsp; mov %r10,(%rsp); call *%rax; | mov 8(%r13),%rsp;
	   jmp *%rdi */
	{ { CODE("\x55\x48\x89\xe5\xff\xd3\x85\xc0\x74\x05\xc9\x4c\x89\xfc\xc3\x49\x89\xe2\x48\x83"
		 "\xec\x08\x48\x83\xe4\xf0\x4c\x89\x14\x24\xff\xd0\x49\x8b\x65\x08\xff\xe7"),
	    32 },
	  true,
	  FP,
	  16,
	  -16,
	  CERTAINTY_LIKELY },
	/* The middle of a prologue: push %rbp; | push %rbx; pop %rbx; pop %rbp; ret */
	{ { CODE("\x55\x53\x5b\x5d\xc3"), 1 }, false, SP, 16, -16, CERTAINTY_PROVEN },
	/* The middle of an epilogue: push %rbp; push %rbx; pop %rbx; | pop %rbp; ret */
	{ { CODE("\x55\x53\x5b\x5d\xc3"), 3 }, false, SP, 16, -16, CERTAINTY_PROVEN },
	/* A call: push %rbp; sub $16,%rsp; call *%rdi; | add $16,%rsp; pop %rbp; ret */
	{ { CODE("\x55\x48\x83\xec\x10\xff\xd7\x48\x83\xc4\x10\x5d\xc3"), 7 },
	  true,
	  SP,
	  32,
	  -16,
	  CERTAINTY_LIKELY },
	/* Alloca: push %rbp; mov %rsp,%rbp; sub %rsi,%rsp; call *%rdi; | leave; ret */
	{ { CODE("\x55\x48\x89\xe5\x48\x29\xf4\xff\xd7\xc9\xc3"), 9 },
	  true,
	  FP,
	  16,
	  -16,
	  CERTAINTY_LIKELY },
	/* A tail call with more arguments: | sub $8,%rsp; push 8(%rsp); mov %rbx,16(%rsp); jmp
	 *%rax */
	{ { CODE("\x48\x83\xec\x08\xff\x74\x24\x08\x48\x89\x5c\x24\x10\xff\xe0"), 0 },
	  false,
	  SP,
	  8,
	  0,
	  CERTAINTY_GUESSED },
	/* A frame that is left in two ways at once: call *%rdi; | mov (%rbp),%rbp; add $24,%rsp;
	   ret */
	{ { CODE("\xff\xd7\x48\x8b\x6d\x00\x48\x83\xc4\x18\xc3"), 2 },
	  true,
	  FP,
	  16,
	  -16,
	  CERTAINTY_LIKELY },
	/* A tail call: push %rbp; | pop %rbp; jmp *%rax */
	{ { CODE("\x55\x5d\xff\xe0"), 1 }, false, SP, 16, -16, CERTAINTY_LIKELY },
	/* A call that never returns, before another function: push %rbp; sub $32,%rsp; call 1f; |
	   push %rbx; pop %rbx; pop %rbx; ret; 1: ud2 */
	{ { CODE("\x55\x48\x83\xec\x20\xe8\x04\x00\x00\x00\x53\x5b\x5b\xc3\x0f\x0b"), 10 },
	  true,
	  SP,
	  48,
	  -16,
	  CERTAINTY_LIKELY },
	/* A loop without end: push %rbp; 1: call *%rbx; | jmp 1b */
	{ { CODE("\x55\xff\xd3\xeb\xfc"), 3 }, true, SP, 16, -16, CERTAINTY_LIKELY },
	/* A jump table, whose first case does not return: push %rbp; | cmp $1,%edi; ja 1f; lea
	   9f(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax; 1: ud2; 2: pop %rbp;
	   ret; 9: .long 1b-9b, 2b-9b */
	{ { CODE("\x55\x83\xff\x01\x77\x10\x48\x8d\x15\x0d\x00\x00\x00\x48\x63\x04\xba\x48"
		 "\x01\xd0\xff\xe0\x0f\x0b\x5d\xc3\xfc\xff\xff\xff\xfe\xff\xff\xff"),
	    1 },
	  false,
	  SP,
	  16,
	  -16,
	  CERTAINTY_PROVEN },
	/* A table that is shorter than its mask allows: push %rbp; | and $1,%edi; lea
	   9f(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax; 1: call *%rbx; pop
	   %rbp; 2: ret; 9: .long 1b-9b, 2b-9b */
	{ { CODE("\x55\x83\xe7\x01\x48\x8d\x15\x0d\x00\x00\x00\x48\x63\x04\xba\x48\x01\xd0"
		 "\xff\xe0\xff\xd3\x5d\xc3\xfc\xff\xff\xff\xff\xff\xff\xff"),
	    1 },
	  false,
	  SP,
	  16,
	  -16,
	  CERTAINTY_LIKELY },
	/* The same, behind a table of indexes: push %rbp; | cmp $1,%edi; ja 1f; movzbl
	   (%rsi,%rdi),%edi; lea 9f(%rip),%rdx; and so on */
	{ { CODE("\x55\x83\xff\x01\x77\x14\x0f\xb6\x3c\x3e\x48\x8d\x15\x0d\x00\x00\x00\x48"
		 "\x63\x04\xba\x48\x01\xd0\xff\xe0\xff\xd3\x5d\xc3\xfc\xff\xff\xff\xff\xff"
		 "\xff\xff"),
	    1 },
	  false,
	  SP,
	  16,
	  -16,
	  CERTAINTY_LIKELY },
	/* The loop that probes a large frame: lea -0x8000(%rsp),%r11; 1: sub $0x1000,%rsp; | cmp
	   %r11,%rsp; jne 1b; add $0x8000,%rsp; ret */
	{ { CODE("\x4c\x8d\x9c\x24\x00\x80\xff\xff\x48\x81\xec\x00\x10\x00\x00\x4c\x39\xdc"
		 "\x75\xf4\x48\x81\xc4\x00\x80\x00\x00\xc3"),
	    15 },
	  false,
	  X86_64_R11,
	  32776,
	  0,
	  CERTAINTY_PROVEN },
	/* A branch that makes room before a shared exit: | test %eax,%eax; je 1f; sub %rax,%rsp; 1:
	   ret */
	{ { CODE("\x85\xc0\x74\x03\x48\x29\xc4\xc3"), 0 }, false, SP, 8, 0, CERTAINTY_PROVEN },
	/* A return that takes its arguments away: push %rbp; mov %rsp,%rbp; | leave; pop %r10; lea
	   (%rsp,%rcx,8),%rsp; push %r10; ret */
	{ { CODE("\x55\x48\x89\xe5\xc9\x41\x5a\x48\x8d\x24\xcc\x41\x52\xc3"), 4 },
	  false,
	  FP,
	  16,
	  -16,
	  CERTAINTY_PROVEN },
	/* A return that leaves the stack where its arguments end: push %rbp; mov %rsp,%rbp; | mov
	   8(%rbp),%rcx; mov (%rbp),%rbp; lea 8(%r15),%rsp; push %rcx; ret */
	{ { CODE("\x55\x48\x89\xe5\x48\x8b\x4d\x08\x48\x8b\x6d\x00\x49\x8d\x67\x08\x51\xc3"), 4 },
	  false,
	  FP,
	  16,
	  -16,
	  CERTAINTY_PROVEN },
	/* A longjmp before the ordinary exit: push %rbp; | jne 1f; mov (%rbx),%rsp; ret; 1: pop
	   %rbp; ret */
	{ { CODE("\x55\x75\x04\x48\x8b\x23\xc3\x5d\xc3"), 1 },
	  false,
	  SP,
	  16,
	  -16,
	  CERTAINTY_PROVEN },
};

TEST_ROWS(analysis_finds_the_frame, ARRAY_SIZE(frames))
{
	int32_t saved_fp = frames[row].saved_fp;
	struct rule rule;

	ck_assert(derive(&frames[row].sample, frames[row].is_return, &rule));
	ck_assert_int_eq(rule.method, FOUND_BY_ANALYSIS);
	ck_assert_int_eq(rule.certainty, frames[row].certainty);
	assert_place(rule.cfa, place_sum(frames[row].cfa_base, frames[row].cfa_offset));
	assert_place(rule.return_address, place_at(PLACE_CFA, -8));
	assert_place(saved_place(&rule, FP),
		     saved_fp ? place_at(PLACE_CFA, saved_fp) : (struct place){ 0 });
}

TEST(analysis_follows_a_stack_pointer_that_is_saved_in_memory)
{
	/*
	 * mov %rsp,%rax; and $-64,%rsp; sub $64,%rsp; mov %rax,24(%rsp); | mov 24(%rsp),%rsp; ret
	 */
	const struct snippet sample = {
		CODE("\x48\x89\xe0\x48\x83\xe4\xc0\x48\x83\xec\x40\x48\x89\x44\x24\x18\x48\x8b"
		     "\x64\x24\x18\xc3"),
		16
	};
	struct rule rule;

	ck_assert(derive(&sample, false, &rule));
	assert_place(rule.cfa, place_at(SP, 24));
	assert_place(rule.return_address, place_at(PLACE_CFA, 0));
	assert_place(saved_place(&rule, SP), place_sum(PLACE_CFA, 8));
}

TEST(analysis_gives_up_a_register_that_is_overwritten)
{
	/* | imul %rbx,%rbx; ret */
	const struct snippet sample = { CODE("\x48\x0f\xaf\xdb\xc3"), 0 };
	struct rule rule;

	ck_assert(derive(&sample, false, &rule));
	ck_assert_uint_eq(rule.lost_registers, BIT(X86_64_RBX));
}

TEST(analysis_knows_the_signal_trampoline)
{
	/* nop; | mov $15,%rax; syscall */
	const struct snippet sample = { CODE("\x90\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), 1 };
	struct rule rule;

	ck_assert(derive(&sample, true, &rule));
	ck_assert(rule.is_signal);
	/* Where a ucontext_t has REG_RSP and REG_RIP. */
	assert_place(rule.cfa, place_at(SP, 160));
	assert_place(rule.return_address, place_at(SP, 168));
}

TEST(analysis_knows_the_start_of_a_thread_after_another_system_call)
{
	/* syscall; xor %eax,%eax; mov $56,%al; syscall; test %eax,%eax; jne 1f; xor %ebp,%ebp; pop
	 * %rdi; call *%r9; | mov $60,%al; syscall; 1: ret */
	const struct snippet sample = {
		CODE("\x0f\x05\x31\xc0\xb0\x38\x0f\x05\x85\xc0\x75\x0a\x31\xed\x5f\x41\xff\xd1"
		     "\xb0\x3c\x0f\x05\xc3"),
		18
	};
	struct rule rule;

	ck_assert(derive(&sample, true, &rule));
	ck_assert(rule.is_root);
}

/* mov $56,%eax; syscall; test %rax,%rax; je 1f; jg 2f; neg %eax; ret; 1: pop %rdi; pop %rsi; call
 * 2f; hlt; 2: ret */
#define CLONE_WITH_CHILD_LAST \
	"\xb8\x38\0\0\0\x0f\x05\x48\x85\xc0\x74\x05\x7f\x0b\xf7\xd8\xc3\x5f\x5e\xe8\x01\0\0\0\xf4\xc3"

TEST(analysis_knows_the_start_of_a_thread_that_keeps_its_frame_pointer)
{
	struct rule rule;

	ck_assert(derive(&(struct snippet){ CODE(CLONE_WITH_CHILD_LAST), 7 }, false, &rule));
	ck_assert(rule.is_root_in_child);
	ck_assert(derive(&(struct snippet){ CODE(CLONE_WITH_CHILD_LAST), 24 }, true, &rule));
	ck_assert(rule.is_root);
	ck_assert(derive(&(struct snippet){ CODE(CLONE_WITH_CHILD_LAST), 25 }, false, &rule));
	ck_assert(!rule.is_root && !rule.is_root_in_child);
}

TEST(analysis_gives_no_caller_once_longjmp_is_on_its_destinations_stack)
{
	/* xor %rcx,%rsp; xor %rcx,%r11; push %rax; push %r11; call *%rbx; | pop %r11; pop %rax; mov
	 * %r11,(%rsp); ret */
	const struct snippet sample = {
		CODE("\x48\x31\xcc\x49\x31\xcb\x50\x41\x53\xff\xd3\x41\x5b\x58\x4c\x89\x1c\x24\xc3"),
		11
	};
	struct rule rule;

	ck_assert(derive(&sample, true, &rule));
	ck_assert(rule.is_dead_end);
}

TEST(analysis_takes_no_table_from_a_far_jump)
{
	/* | lea 9f(%rip),%rdx; rex64 ljmp *(%rdx,%rdi,8); 9: .quad 0,0 */
	const struct snippet sample = {
		CODE("\x48\x8d\x15\x04\x00\x00\x00\x48\xff\x2c\xfa\x00\x00\x00\x00\x00\x00\x00"
		     "\x00\x00\x00\x00\x00\x00\x00\x00\x00"),
		0
	};
	struct rule rule;

	ck_assert(!derive(&sample, false, &rule) || rule.certainty == CERTAINTY_GUESSED);
}

TEST(generated_code_that_is_newer_than_its_copy_may_hold_a_call)
{
	const struct snippet sample = { CODE("\x90\x90\x90\x90\x90\x90\x90\0\0\0\0\0\0\0") };
	struct memory memory = { { read_memory }, &sample };
	const struct code code = { NULL, &memory.source, START, START + sample.size };

	ck_assert(!abi_x86_64.follows_call(&code, START + 7));
	ck_assert(abi_x86_64.follows_call(&code, START + 14));
}

static const struct {
	struct snippet sample;
	bool may_return;
} callees[] = {
	/* nop; ud2 */
	{ { CODE("\x90\x0f\x0b") }, false },
	/* nop; an instruction that the decoder does not know; ret */
	{ { CODE("\x90\x06\xc3") }, true },
	/* The copy of the code ends early: push %rbp */
	{ { CODE("\x55") }, true },
	/* A branch to other code: jne .+0x1006; ud2 */
	{ { CODE("\x0f\x85\x00\x10\x00\x00\x0f\x0b") }, true },
	/* A jump to who knows which case: push %rbp; call *%rdi; jmp *%rax; ud2; pop %rbp; ret */
	{ { CODE("\x55\xff\xd7\xff\xe0\x0f\x0b\x5d\xc3") }, true },
	/* Generated code that is newer than its copy. */
	{ { CODE("\0\0\0\0") }, true },
	{ { CODE("\xcc\xcc\xcc\xcc") }, true },
	/* Padding that ends a function: push %rbp; call *%rdi; int3 */
	{ { CODE("\x55\xff\xd7\xcc") }, false },
};

TEST_ROWS(a_callee_may_return_unless_all_its_paths_are_seen_to_end, ARRAY_SIZE(callees))
{
	struct memory memory = { { read_memory }, &callees[row].sample };
	const struct code code = { NULL, &memory.source, START, START + memory.sample->size };
	const struct unwind_extensions extensions = runtime_extensions();
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };
	const struct location at = { &abi_x86_64, &extensions, &cache, code };
	struct code_reader reader;

	code_reader_init(&reader, &at);
	ck_assert_int_eq(callees_may_return(&reader, START, 0), callees[row].may_return);
}

TEST(analysis_reads_a_bounded_part_of_endless_code)
{
	const size_t size = 16 * MIB;
	OWNED(free) uint8_t *bytes = malloc(size);
	const struct snippet sample = { bytes, size, size / 2 };
	struct memory memory = { { read_memory }, &sample };
	struct rule rule;

	ck_assert_ptr_nonnull(bytes);
	memset(bytes, 0xf8, size); /* clc */
	ck_assert(!derive_in(&memory, false, &rule));
	ck_assert_uint_lt(memory.bytes_read, 256 * KIB);
}

#define ZEROS_32 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"

/* Zeros come before a function, and also end many an instruction. */
TEST(only_a_call_with_unusual_arguments_opens_a_function)
{
	/* | mov $8,%ebx; call *%rax; leave; ret */
	const struct snippet opening = { CODE(ZEROS_32 "\xbb\x08\0\0\0\xff\xd0\xc9\xc3"), 32 };
	/* The same with %edi. */
	const struct snippet ordinary = { CODE(ZEROS_32 "\xbf\x08\0\0\0\xff\xd0\xc9\xc3"), 32 };
	struct rule rule;

	ck_assert(derive(&opening, false, &rule));
	assert_place(rule.cfa, place_sum(SP, 8));
	ck_assert(derive(&ordinary, false, &rule));
	assert_place(rule.cfa, place_sum(FP, 16));
}

TEST(analysis_makes_only_usable_rules_of_random_bytes)
{
	unsigned short seed[3] = { 1, 2, 3 };
	uint8_t bytes[512];
	unsigned found = 0;

	for (int round = 0; round < 300; round++) {
		struct rule rule;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = nrand48(seed);
		if (!derive(&(struct snippet){ bytes, sizeof(bytes), 256 }, round % 2, &rule) ||
		    rule.is_dead_end)
			continue;
		found++;
		ck_assert_int_ne(rule.cfa.kind, PLACE_UNKNOWN);
		ck_assert_uint_lt(rule.cfa.base, abi_x86_64.register_count);
		ck_assert_int_ne(rule.return_address.kind, PLACE_UNKNOWN);
	}
	ck_assert_uint_gt(found, 0);
}

TEST(system_call_of_32_bit_gos_trampoline_is_in_the_signal_frame)
{
	/* mov $173,%eax; int $0x80; | int $3; ret */
	const struct snippet sample = { CODE("\xb8\xad\0\0\0\xcd\x80\xcd\x03\xc3"), 7 };
	struct memory memory = { { read_memory }, &sample };
	const struct code code = { NULL, &memory.source, START, START + sample.size };
	const struct unwind_extensions extensions = runtime_extensions();
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };
	const struct location at = { abi_of(ARCH_X86), &extensions, &cache, code,
				     START + sample.position };
	struct rule rule;
	bool found;

	assert_ok(analysis_derive(&at, CERTAINTY_PROVEN, &rule, &found));
	ck_assert(found && rule.is_signal);
}

#endif
