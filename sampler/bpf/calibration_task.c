/* Finds the fields of task_struct that hold a thread's own state, and its signal handlers. */
#include <asm/ptrace.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "sampler/bpf/calibration_state.h"

/* From include/linux/sched.h. PR_MCE_KILL_EARLY sets PF_MCE_PROCESS and PF_MCE_EARLY. */
#define PF_FORKNOEXEC 0x40
#define PF_MCE_FLAGS 0x08000080
#define TASK_KILLABLE 0x102
#define TASK_FREEZABLE 0x2000

/* A kernel stack's size is a multiple of this, and the program runs in the topmost part. */
#define KERNEL_STACK_UNIT (16 * KIB)
#define MAX_KERNEL_STACK (256 * KIB)
#define MAX_REGISTERS_DEPTH 512

/* The marks. No signal is ever delivered, so the addresses need not be mapped. */
#define NAME "dwprof-measures"
#define BLOCKED 0xa5c396fffffbfeffULL /* all but SIGKILL, SIGSTOP and some real-time signals */
#define ALTSTACK_START 0x5a17ac3000ULL
#define ALTSTACK_SIZE 0x35a170
#define HANDLER(signal) (0x4a9d1e5000ULL + (signal))
#define HANDLER_FLAGS (SA_ONSTACK | SA_NODEFER | SA_SIGINFO)

#ifdef __x86_64__
#define THREAD_POINTER "task_struct.thread.fsbase"
#define ARGUMENT_4 offsetof(struct pt_regs, r10)
#define ARGUMENT_5 offsetof(struct pt_regs, r8)
#define CALL_NUMBER offsetof(struct pt_regs, orig_rax)
#define SAVED_REGISTER_BYTES 0
#else
#define THREAD_POINTER "task_struct.thread.uw.tp_value"
#define ARGUMENT_4 offsetof(struct user_pt_regs, regs[3])
#define ARGUMENT_5 offsetof(struct user_pt_regs, regs[4])
#define CALL_NUMBER offsetof(struct user_pt_regs, regs[8])
#define SAVED_REGISTER_BYTES (14 * WORD) /* struct cpu_context, and padding */
#endif

/* By system calls, since the C library and sanitizers change what they pass on. */
static bool set_marks(void)
{
	const stack_t altstack = { .ss_sp = (void *)ALTSTACK_START, .ss_size = ALTSTACK_SIZE };
	const uint64_t first[4] = { HANDLER(SIGHUP), HANDLER_FLAGS };
	const uint64_t second[4] = { HANDLER(SIGINT) };
	const uint64_t blocked = BLOCKED;

	return !prctl(PR_SET_NAME, NAME) &&
	       !prctl(PR_MCE_KILL, PR_MCE_KILL_SET, PR_MCE_KILL_EARLY, 0, 0) &&
	       !syscall(SYS_sigaltstack, &altstack, NULL) &&
	       !syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof(blocked)) &&
	       !syscall(SYS_rt_sigaction, SIGHUP, first, NULL, sizeof(blocked)) &&
	       !syscall(SYS_rt_sigaction, SIGINT, second, NULL, sizeof(blocked));
}

/* A switch saves the kernel's registers just before the thread pointer. They may hold anything. */
static bool copy_task(struct own_structs *own, struct struct_copy *task, size_t size,
		      uint64_t thread_pointer)
{
	if (size < SAVED_REGISTER_BYTES + WORD || !own_structs_copy(own, task->address, size, task))
		return false;
	for (size_t at = size - WORD - SAVED_REGISTER_BYTES; at < size - WORD; at++)
		task->bytes[at] = 0;
	return struct_copy_u64(task, size - WORD) == thread_pointer;
}

/* The thread pointer is near the end of a task_struct, after all else that is wanted. */
static struct error *copy_tasks(struct calibration *calibration)
{
	const uint64_t thread_pointer = (uintptr_t)__builtin_thread_pointer();
	struct struct_copy *all[] = { &calibration->self.task, &calibration->leader.task,
				      &calibration->caller.task };
	struct struct_copy *unmarked = &calibration->unmarked;
	struct own_structs *own = &calibration->own;
	bool is_found;

	prctl(PR_MCE_KILL, PR_MCE_KILL_CLEAR, 0, 0, 0);
	is_found = own_structs_copy_until(own, all[0]->address, thread_pointer, WORD, unmarked);
	if (!set_marks())
		return error_system(errno, "cannot prepare a thread");
	for (size_t i = 0; is_found && i < ARRAY_SIZE(all); i++)
		is_found = copy_task(own, all[i], unmarked->size, thread_pointer);
	return calibration_require(calibration, THREAD_POINTER,
				   is_found ? unmarked->size - WORD : STRUCT_NO_OFFSET);
}

static bool is_name(const struct struct_copy *task, size_t at)
{
	return at + sizeof(NAME) <= task->size && memcmp(task->bytes + at, NAME, sizeof(NAME)) == 0;
}

static bool is_flags(const struct calibration *calibration, size_t at)
{
	uint32_t before = struct_copy_u32(&calibration->unmarked, at);

	return (before & (PF_FORKNOEXEC | PF_MCE_FLAGS)) == PF_FORKNOEXEC &&
	       struct_copy_u32(&calibration->self.task, at) == (before | PF_MCE_FLAGS);
}

static bool is_state(const struct calibration *calibration, size_t at)
{
	uint32_t asleep = struct_copy_u32(&calibration->leader.task, at);

	return (asleep & ~TASK_FREEZABLE) == TASK_KILLABLE &&
	       struct_copy_u32(&calibration->caller.task, at) == asleep &&
	       !struct_copy_u32(&calibration->self.task, at);
}

static bool is_user_registers(const struct struct_copy *top, size_t at)
{
	return struct_copy_u64(top, at + ARGUMENT_4) == OWN_STRUCTS_ARGUMENT_4 &&
	       struct_copy_u64(top, at + ARGUMENT_5) == OWN_STRUCTS_ARGUMENT_5 &&
	       struct_copy_u64(top, at + CALL_NUMBER) == SYS_bpf;
}

/* Without their top bytes, which may be tags. */
static uint64_t distance(uint64_t from, uint64_t to)
{
	return (to - from) << 8 >> 8;
}

static bool is_stack(uint64_t word, uint64_t frame)
{
	return is_kernel_pointer(word) && word % (4 * KIB) == 0 &&
	       distance(word, frame) < MAX_KERNEL_STACK;
}

/* On x86-64, three descriptors, the kernel's stack pointer and the selectors precede fsbase. */
static void find_descriptors(struct calibration *calibration, size_t stack, size_t stack_size)
{
#ifdef __x86_64__
	const struct struct_copy *task = &calibration->leader.task;
	const size_t sp = task->size - 3 * WORD;

	if (struct_copy_u64(task, sp) - struct_copy_u64(task, stack) < stack_size)
		kernel_layout_add(calibration->layout, "task_struct.thread.tls_array",
				  sp - 3 * WORD);
#endif
}

static struct error *find_kernel_stack(struct calibration *calibration)
{
	const struct struct_copy *task = &calibration->self.task;
	const uint64_t frame = calibration->own.latest.frame;
	const size_t stack =
		struct_copy_find(task, WORD, at, is_stack(struct_copy_u64(task, at), frame));
	const uint64_t start = struct_copy_u64(task, stack);
	const size_t size = (distance(start, frame) / KERNEL_STACK_UNIT + 1) * KERNEL_STACK_UNIT;
	struct struct_copy *top = &calibration->other;
	size_t registers;

	TRY(calibration_require(calibration, "task_struct.stack", stack));
	own_structs_copy(&calibration->own, start + size - MAX_REGISTERS_DEPTH, MAX_REGISTERS_DEPTH,
			 top);
	registers = struct_copy_find(top, WORD, at, is_user_registers(top, at));
	if (registers != STRUCT_NO_OFFSET)
		registers += size - MAX_REGISTERS_DEPTH;
	find_descriptors(calibration, stack, size);
	return calibration_require(calibration, "dwprof_calibrated.user_registers", registers);
}

/* The pointer at @at, if the two threads share it and the caller has another; or else 0. */
static uint64_t pointer_of_process(const struct calibration *calibration, size_t at)
{
	uint64_t word = struct_copy_u64(&calibration->self.task, at);

	return is_kernel_pointer(word) && word == struct_copy_u64(&calibration->leader.task, at) &&
			       word != struct_copy_u64(&calibration->caller.task, at)
		       ? word
		       : 0;
}

/* An action begins with its handler. Those of the first two signals are marked. */
static struct error *find_handlers(struct calibration *calibration, size_t at)
{
	const uint64_t address = pointer_of_process(calibration, at);
	struct struct_copy *handlers = &calibration->other;
	size_t first = STRUCT_NO_OFFSET, flags;

	if (address &&
	    own_structs_copy_until(&calibration->own, address, HANDLER(SIGINT), WORD, handlers))
		first = struct_copy_find_u64(handlers, HANDLER(SIGHUP));
	TRY(calibration_require(calibration, "sighand_struct.action", first));
	kernel_layout_add(calibration->layout, "task_struct.sighand", at);
	kernel_layout_add(calibration->layout, "k_sigaction", handlers->size - WORD - first);
	flags = struct_copy_find(handlers, WORD, each,
				 each > first && struct_copy_u64(handlers, each) == HANDLER_FLAGS);
	return calibration_require(calibration, "k_sigaction.sa.sa_flags",
				   flags == STRUCT_NO_OFFSET ? flags : flags - first);
}

/* A signal_struct begins with its count of references, and that of live threads. Both are 2. */
static struct error *find_live_count(struct calibration *calibration, size_t at)
{
	const uint64_t address = pointer_of_process(calibration, at);
	const bool fits =
		address && own_structs_word(&calibration->own, address) == (2ULL << 32 | 2);

	kernel_layout_add(calibration->layout, "signal_struct.live.counter", sizeof(uint32_t));
	return calibration_require(calibration, "task_struct.signal", fits ? at : STRUCT_NO_OFFSET);
}

/* The pointers to the signal_struct and to the handlers come just before the blocked signals. */
static struct error *find_signals(struct calibration *calibration)
{
	const struct struct_copy *task = &calibration->self.task;
	const size_t blocked = struct_copy_find_u64(task, BLOCKED);

	TRY(calibration_require(calibration, "task_struct.blocked.sig", blocked));
	TRY(calibration_require(calibration, "task_struct.sas_ss_sp",
				struct_copy_find_u64(task, ALTSTACK_START)));
	TRY(calibration_require(calibration, "task_struct.sas_ss_size",
				struct_copy_find_u64(task, ALTSTACK_SIZE)));
	TRY(find_handlers(calibration, blocked - WORD));
	return find_live_count(calibration, blocked - 2 * WORD);
}

struct error *calibration_find_task(struct calibration *calibration)
{
	const struct struct_copy *task = &calibration->self.task;

	TRY(copy_tasks(calibration));
	TRY(calibration_require(calibration, "task_struct.comm",
				struct_copy_find(task, 1, at, is_name(task, at))));
	TRY(calibration_require(
		calibration, "task_struct.flags",
		struct_copy_find(task, sizeof(uint32_t), at, is_flags(calibration, at))));
	TRY(calibration_require(
		calibration, "task_struct.__state",
		struct_copy_find(task, sizeof(uint32_t), at, is_state(calibration, at))));
	TRY(find_kernel_stack(calibration));
	return find_signals(calibration);
}
