#include "bench/oracle/tracee.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "core/clock.h"

/* A thread's first function may read a few words above the stack pointer that it began with. */
#define BYTES_ABOVE_START 64

/* How much to copy of a stack whose top is not known. */
#define OTHER_STACK_BYTES (256 * KIB)

/* The most that a function keeps on its caller's stack while it is on another. */
#define MAX_SWITCHING_FRAME (4 * KIB)

#define TRY_SYSTEM(has_succeeded)                                               \
	do {                                                                    \
		if (!(has_succeeded))                                           \
			return error_system(errno, "cannot trace the program"); \
	} while (0)

size_t tracee_read(const struct tracee *tracee, uint64_t address, void *to, size_t size)
{
	const struct iovec local = { to, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(tracee->pid, &local, 1, &remote, 1, 0);

	return MAX(got, 0);
}

/* The thread's record; with a @tid of 0, a free one. */
static struct tracee_thread *find_thread(struct tracee *tracee, pid_t tid)
{
	for (size_t i = 0; i < TRACEE_MAX_THREADS; i++) {
		if (tracee->threads[i].tid == tid)
			return &tracee->threads[i];
	}
	return NULL;
}

static void forget_thread(struct tracee_thread *thread)
{
	vector_deinit(&thread->shadow.callers);
	*thread = (struct tracee_thread){ 0 };
}

/*
 * The stack pointer may be below the pages that the kernel has mapped so far. They read as zeros.
 */
static size_t read_stack(const struct tracee *tracee, uint64_t start, uint8_t *to, size_t size)
{
	size_t skipped = 0, got = 0;

	while (skipped < size &&
	       !(got = tracee_read(tracee, start + skipped, to + skipped, size - skipped)))
		skipped += SNAPSHOT_PAGE_SIZE - (start + skipped) % SNAPSHOT_PAGE_SIZE;
	memset(to, 0, MIN(skipped, size));
	return got ? skipped + got : 0;
}

static struct error *copy_stack(struct tracee *tracee, const struct tracee_thread *thread,
				uint64_t start)
{
	struct snapshot *snapshot = &tracee->snapshot;
	uint32_t index = snapshot->range_count;
	bool is_own = thread->stack_top - start <= SNAPSHOT_MAX_BYTES;
	size_t size = is_own ? thread->stack_top - start : OTHER_STACK_BYTES;

	TRY_ALLOC(vector_reserve(&tracee->stacks[index], size));
	size = read_stack(tracee, start, tracee->stacks[index].items, size);
	snapshot->ranges[index] =
		(struct snapshot_range){ start, tracee->stacks[index].items, size };
	snapshot->range_count++;
	snapshot->live_bytes = is_own && !index ? size : 0;
	return NULL;
}

static struct error *take_snapshot(struct tracee *tracee, struct tracee_thread *thread)
{
	struct snapshot *snapshot = &tracee->snapshot;
	uint64_t sp;

	TRY_SYSTEM(host_read_registers(thread->tid, snapshot));
	sp = snapshot->registers[arch_registers(snapshot->arch)->stack_pointer];
	if (!thread->stack_top)
		thread->stack_top = sp + BYTES_ABOVE_START;
	snapshot->range_count = 0;
	return copy_stack(tracee, thread,
			  sp - (arch_is_32_bit(snapshot->arch) ? 0 : host.red_zone_bytes));
}

/* Callers may be on other stacks than the thread is now. */
static struct error *copy_callers_stacks(struct tracee *tracee, const struct tracee_thread *thread)
{
	const struct snapshot *snapshot = &tracee->snapshot;
	const struct shadow *shadow = &thread->shadow;

	for (size_t i = shadow->callers.count;
	     i-- > 0 && snapshot->range_count < SNAPSHOT_MAX_RANGES;) {
		const struct shadow_frame *caller = &shadow->callers.items[i];
		uint64_t lowest = caller->stack_pointer - MAX_SWITCHING_FRAME, word;

		if (snapshot_read(snapshot, caller->stack_pointer, 1, &word) == SNAPSHOT_OUTSIDE)
			TRY(copy_stack(tracee, thread, MAX(caller->left_at, lowest)));
	}
	return NULL;
}

static struct error *observe(struct tracee *tracee, struct tracee_thread *thread)
{
	const struct snapshot *snapshot = &tracee->snapshot;
	uint8_t bytes[HOST_INSTRUCTION_BYTES] = { 0 };
	enum transfer last = thread->transfer;

	TRY(take_snapshot(tracee, thread));
	tracee_read(tracee, snapshot_pc(snapshot), bytes, sizeof(bytes));
	thread->transfer = host_classify(snapshot, bytes);
	host_emulate_exclusive(thread->tid, snapshot, bytes, &thread->exclusive);
	if (last == TRANSFER_CALL && thread->transfer == TRANSFER_UNDO_CALL)
		last = TRANSFER_OTHER;
	TRY_ALLOC(thread->is_signalled ? shadow_enter_handler(&thread->shadow, snapshot)
				       : shadow_step(&thread->shadow, last, snapshot));
	thread->is_signalled = false;
	tracee->stopped = thread;
	return copy_callers_stacks(tracee, thread);
}

static struct error *meet_thread(struct tracee *tracee, pid_t tid)
{
	struct tracee_thread *thread = find_thread(tracee, 0);

	if (!thread)
		return error_new(E2BIG, "the program has over %d threads", TRACEE_MAX_THREADS);
	thread->tid = tid;
	return observe(tracee, thread);
}

static uint64_t find_entry(pid_t pid, size_t word_size)
{
	OWNED(fclose) FILE *file = NULL;
	uint64_t type = 0, value = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/auxv", pid);
	file = fopen(path, "re");
	while (file && fread(&type, word_size, 1, file) && fread(&value, word_size, 1, file)) {
		if (type == AT_ENTRY)
			return value;
	}
	return 0;
}

/* The dynamic linker jumps to the entry with no frame left, so the shadow stack can start there. */
static struct error *run_to_entry(struct tracee *tracee)
{
	pid_t pid = tracee->pid;
	uint64_t entry, word, breakpoint;
	int status;

	TRY_SYSTEM(host_read_registers(pid, &tracee->snapshot));
	entry = find_entry(pid, arch_word_size(tracee->snapshot.arch));
	if (tracee->snapshot.arch == ARCH_ARM)
		entry &= ~ARM_THUMB_BIT;
	breakpoint = arch_is_32_bit(tracee->snapshot.arch) ? host.breakpoint_32 : host.breakpoint;
	TRY_SYSTEM(tracee_read(tracee, entry, &word, sizeof(word)) == sizeof(word) &&
		   ptrace(PTRACE_POKETEXT, pid, entry, breakpoint) == 0 &&
		   ptrace(PTRACE_CONT, pid, NULL, NULL) == 0 && waitpid(pid, &status, 0) == pid);
	if (!WIFSTOPPED(status)) {
		tracee->pid = 0;
		return error_new(ENOEXEC, "the program ended before its entry");
	}
	TRY_SYSTEM(ptrace(PTRACE_POKETEXT, pid, entry, word) == 0 &&
		   host_set_program_counter(pid, entry));
	return NULL;
}

/* The callers at this moment stay unknown. */
static struct error *start_midway(struct tracee *tracee)
{
	tracee->stopped->shadow.is_partial = true;
	tracee->stopped->transfer = TRANSFER_OTHER;
	return observe(tracee, tracee->stopped);
}

/*
 * The first SIGSTOP is reported twice: as it arrives, and when it has stopped the thread's group.
 */
static struct error *run_to_stop(struct tracee *tracee)
{
	pid_t pid = tracee->pid;

	for (int status = 0, stops = 0; stops < 3; stops += WSTOPSIG(status) == SIGSTOP) {
		TRY_SYSTEM(ptrace(PTRACE_CONT, pid, NULL, (long)WSTOPSIG(status)) == 0 &&
			   waitpid(pid, &status, 0) == pid);
		if (!WIFSTOPPED(status)) {
			tracee->pid = 0;
			return error_new(ECHILD,
					 "the program ended before it had stopped itself twice");
		}
	}
	return start_midway(tracee);
}

/* This gets past a JIT compiler's warming up. */
static struct error *run_for(struct tracee *tracee, unsigned ms)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + ms * NS_PER_MS;
	pid_t pid = tracee->pid;
	int status = 0;

	while (WSTOPSIG(status) != SIGSTOP) {
		TRY_SYSTEM(ptrace(PTRACE_CONT, pid, NULL, (long)WSTOPSIG(status)) == 0);
		while (waitpid(pid, &status, WNOHANG) == 0) {
			if (clock_ns(CLOCK_MONOTONIC) >= end_ns) {
				tgkill(pid, pid, SIGSTOP);
				end_ns = UINT64_MAX;
			}
			usleep(1000);
		}
		if (!WIFSTOPPED(status)) {
			tracee->pid = 0;
			return error_new(ECHILD, "the program ended within %u ms", ms);
		}
	}
	return start_midway(tracee);
}

struct error *tracee_start(struct tracee *tracee, char *const *command,
			   const struct tracee_options *options)
{
	const bool is_midway = options->after_ms || options->at_stop;
	const long flags = PTRACE_O_EXITKILL | (is_midway ? 0 : PTRACE_O_TRACECLONE);
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		/* Standard output is for the counts. */
		if (dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
		    ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execvp(command[0], command);
		_exit(errno);
	}
	TRY_SYSTEM(pid > 0 && waitpid(pid, &status, 0) == pid);
	if (!WIFSTOPPED(status))
		return error_system(WEXITSTATUS(status), "cannot run %s", command[0]);
	tracee->pid = pid;
	TRY_SYSTEM(ptrace(PTRACE_SETOPTIONS, pid, NULL, flags) == 0);
	if (!options->in_loader)
		TRY(run_to_entry(tracee));
	TRY(meet_thread(tracee, pid));
	if (options->at_stop)
		return run_to_stop(tracee);
	return options->after_ms ? run_for(tracee, options->after_ms) : NULL;
}

/* Another thread's exit_group may have ended this one, which the next wait will tell. */
static struct error *resume(const struct tracee_thread *thread, long signal)
{
	TRY_SYSTEM(ptrace(PTRACE_SINGLESTEP, thread->tid, NULL, signal) == 0 || errno == ESRCH);
	return NULL;
}

static struct error *take_status(struct tracee *tracee, pid_t tid, int status)
{
	struct tracee_thread *thread = find_thread(tracee, tid);
	bool is_event = status >> 16;

	if (!WIFSTOPPED(status)) {
		if (thread)
			forget_thread(thread);
		if (tid == tracee->pid) {
			tracee->pid = 0;
			tracee->status = status;
		}
		return NULL;
	}
	if (!thread)
		return meet_thread(tracee, tid);
	if (is_event)
		return resume(thread, 0);
	if (WSTOPSIG(status) == SIGTRAP)
		return observe(tracee, thread);
	thread->is_signalled = true;
	return resume(thread, WSTOPSIG(status));
}

struct error *tracee_step(struct tracee *tracee)
{
	TRY(resume(TAKE(tracee->stopped), 0));
	while (tracee->pid && !tracee->stopped) {
		int status;
		pid_t tid = waitpid(-1, &status, __WALL);

		TRY_SYSTEM(tid > 0);
		TRY(take_status(tracee, tid, status));
	}
	return NULL;
}

void tracee_deinit(struct tracee *tracee)
{
	if (tracee->pid) {
		kill(tracee->pid, SIGKILL);
		while (waitpid(-1, NULL, __WALL) > 0)
			;
	}
	for (size_t i = 0; i < TRACEE_MAX_THREADS; i++)
		forget_thread(&tracee->threads[i]);
	for (size_t i = 0; i < ARRAY_SIZE(tracee->stacks); i++)
		vector_deinit(&tracee->stacks[i]);
}
