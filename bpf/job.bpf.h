/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The memory in which a sample is put together, and the functions and loops that work on it.
 *
 * The verifier checks a global function once, and any other for each path that leads to it; a loop
 * it checks for each round. So the work is cut into small global functions, and a long loop is a
 * loop of calls to a loop of calls. In Linux 5.10 such a function takes only numbers. So all that
 * they share is in a job, which is a slot of an array, and they are passed its index.
 */
#pragma once

#include "atomic.bpf.h"
#include "stacks.h"
#include "walker.h"

#ifdef __TARGET_ARCH_arm64
#include "arm64.bpf.h"
#else
#include "x86_64.bpf.h"
#endif

/* A record of up to this size is made in the job. A larger one goes to the ring in such blocks. */
#define DWPROF_BLOCK_SIZE (128ULL << 10)

/* The most of a stack that is read into the job at once. */
#define DWPROF_PIECE_SIZE (32 << 10)

#define DWPROF_MAX_STACK_BYTES (8 << 20)
#define DWPROF_MAX_PAGES (DWPROF_MAX_STACK_BYTES / DWPROF_PAGE_SIZE + 16 * DWPROF_MAX_RANGES)

/* Room for what a tool puts before the record. */
#ifndef DWPROF_MAX_FIELDS
#define DWPROF_MAX_FIELDS 0
#endif

/* How many jobs a program tries before it gives up, and how many there are unless a loader says. */
#define DWPROF_JOB_TRIES 64

struct dwprof_extent {
	__u64 start;
	__u32 size; /* to be copied; 0 if there is no such stack */
};

/* In the order of their frames, the innermost first. */
enum {
	DWPROF_HANDLER_STACK,
	DWPROF_OWN_STACK,
	DWPROF_SECOND_TO_LAST, /* the stack from which that was called; in Go, the goroutine's g */
	DWPROF_LAST_STACK,     /* the stack before that one; in Go, the thread's other stack */
	DWPROF_EXTENT_COUNT
};

/* The live stacks, and the state of the search for them: see extent.bpf.h. */
struct dwprof_extents {
	struct dwprof_extent each[DWPROF_EXTENT_COUNT];
	__u32 open_bytes; /* the most to copy of a stack whose end is not known */
	__u32 bytes_left; /* that may still be copied */
	__u32 live_bytes; /* to the tops of all the stacks; 0 if that is not known */
	__u32 has_open_end;

	/* The stack that is being looked at. Its top and its mapping's end are 0 if not known. */
	__u64 sp, fp, top, end;
	__u32 is_from_signal;
	__u32 reach; /* how far up it is searched for a way back to another */
};

/* How far the body of the record has been copied: see copy.bpf.h. */
struct dwprof_copy {
	__u64 address;	   /* of what is to be read next */
	__u32 left;	   /* bytes of the present range */
	__u32 next_range;  /* its index */
	__u32 flags;	   /* plus a page's number, the offset of its flag in the record */
	__u32 position;	   /* in the record */
	__u32 end;	   /* of the present block there */
	__u32 shift;	   /* from a position to its place in the job's bytes */
	__u32 direct_size; /* unless 0: the block lies at @address, and needs no changes */
	__u32 is_by_page;
	__u64 holes; /* a bit for each block with a page that could not be read */
};

struct dwprof_job {
	__u64 lock;
	struct task_struct___dwprof *task;
	__u32 pid_namespace;

	/* A thread mostly gets the same job again, and has its holes in the same places. */
	struct task_struct___dwprof *previous_task;
	__u64 previous_holes;

	/* Zeros at the start of each sample. */
	struct dwprof_progress {
		struct dwprof_extents extents;
		struct dwprof_copy copy;
		__u64 thread_pointer;
		__u64 main_stack;   /* the top of the main thread's */
		__u64 first_caller; /* unless 0: a return address that frame pointers would miss */
		__u32 chain_depth;  /* unless 0: the body is a chain of so many addresses */
		__u32 head_size;    /* so far */
		__u32 body_size;
		__u32 is_shortened;
		struct walker_gap gap;
		__u32 wants_gap_alone;
		__u32 parent_pid; /* if the process is a fork that has made no exec */
	} now;
	struct dwprof_registers registers;

	__u8 zeros[DWPROF_MAX_PAGES];
	__u8 fields[DWPROF_MAX_FIELDS];
	union {
		struct dwprof_record record;
		/* The second block is spare. The rest is only there to satisfy the verifier. */
		__u8 bytes[2 * DWPROF_BLOCK_SIZE + DWPROF_PIECE_SIZE];
	};
};

/* A program that is interrupted or preempted keeps its job, so one for each CPU may not do. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, DWPROF_JOB_TRIES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct dwprof_job));
} dwprof_jobs SEC(".maps") __weak;

static __always_inline struct dwprof_job *dwprof_job_at(__u32 slot)
{
	return bpf_map_lookup_elem(&dwprof_jobs, &slot);
}

DWPROF_VERIFIED_ONCE int dwprof_try_job(__u32 slot)
{
	struct dwprof_job *job = dwprof_job_at(slot);

	return job && dwprof_try_lock(&job->lock);
}

/* Locks one of the first @count jobs, and gives its slot; or one that has no job. */
DWPROF_VERIFIED_ONCE __u32 dwprof_claim_job(__u32 count)
{
	__u32 slot = bpf_get_smp_processor_id() % count;

	if (dwprof_try_job(slot))
		return slot;
	slot += count / 2;
#pragma nounroll
	for (__u32 i = 0; i < DWPROF_JOB_TRIES; i++) {
		if (dwprof_try_job((slot + i) % count))
			return (slot + i) % count;
	}
	return -1;
}

/* Once the record has its registers. */
static __always_inline int dwprof_is_32_bit(const struct dwprof_job *job)
{
	return job->record.arch >= DWPROF_ARCH_X86;
}

/* Keeps the compiler from dropping a test of a bound that the verifier needs. */
#define DWPROF_OPAQUE(variable) asm volatile("" : "+r"(variable))

/* A place in the record's first block. Up to a block may be written there. */
static __always_inline void *dwprof_at(struct dwprof_job *job, __u64 offset)
{
	DWPROF_OPAQUE(offset);
	return job->bytes + offset % DWPROF_BLOCK_SIZE;
}

/*
 * An instruction reaches 32 KiB from the pointer in a register, and to go further takes three. This
 * makes the compiler count from @pointer itself, and not from the one that it was derived from.
 */
static __always_inline void *dwprof_anchor(const void *pointer)
{
	asm("" : "+r"(pointer));
	return (void *)pointer;
}

/*
 * Until the body is copied, the spare block holds the state of a search or of a walker. The last 64
 * KiB of its @size bytes are within reach, so a large state has its small members there.
 */
static __always_inline void *dwprof_state(const struct dwprof_thread *thread, const __u64 size)
{
	const __u64 reach = 32 << 10, middle = size > reach ? size - reach : 0;

	return dwprof_anchor(thread->job->bytes + DWPROF_BLOCK_SIZE + middle) - middle;
}

static __always_inline void *dwprof_spare(const struct dwprof_thread *thread)
{
	return dwprof_state(thread, 0);
}

/*
 * DWPROF_FUNCTION(name) { ... } defines __u64 name(const struct dwprof_thread *thread).
 *
 * DWPROF_STEP(name, type, state) { ... } defines a round of a loop. It has the arguments thread,
 * index and a pointer to the state, and returns 1 to end the loop or else 0.
 *
 * DWPROF_REPEAT(thread, name, state, count, most) runs it @count times, or @most if that is less.
 * @most is a constant, and @state must be dwprof_spare().
 *
 * DWPROF_SHARED(name, type, state, a, b) { ... } defines __u64 name(thread, state, a, b), for one
 * number or two and the same @state. It is for a long function with several callers: inlined, each
 * copy would be verified. It must not call another such, since calls nest at most 8 deep.
 */
#define DWPROF_STEP_HEAD(name, type, state)                                              \
	static __always_inline int name(const struct dwprof_thread *thread, __u32 index, \
					type *state)

#ifdef DWPROF_OTHER_THREADS

static __always_inline __u32 dwprof_at_most(__u64 count, __u32 most)
{
	return count < most ? count : most;
}

/* To read another thread takes a pointer whose type the verifier knows, and Linux 5.18. */
#define DWPROF_FUNCTION(name) static __noinline __u64 name(const struct dwprof_thread *thread)

#define DWPROF_SHARED DWPROF_SHARED_HEAD

#define DWPROF_STEP(name, type, state)                                                  \
	DWPROF_STEP_HEAD(name, type, state);                                            \
	static long name##_round(__u32 index, const struct dwprof_thread *thread)       \
	{                                                                               \
		return name(thread, index, dwprof_state(thread, sizeof(type))) ? 1 : 0; \
	}                                                                               \
	DWPROF_STEP_HEAD(name, type, state)

#define DWPROF_REPEAT(thread, name, state, count, most) \
	bpf_loop(dwprof_at_most(count, most), name##_round, (void *)(thread), 0)

#else

/* Rounds are counted in 64 bits, since to widen a number takes two instructions. */
#define DWPROF_ROUNDS_PER_RUN 64

#define DWPROF_FUNCTION(name)                                                                  \
	static __always_inline __u64 name##_body(const struct dwprof_thread *thread);          \
	DWPROF_VERIFIED_ONCE __u64 name##_of(__u32 slot)                                       \
	{                                                                                      \
		struct dwprof_job *job = dwprof_job_at(slot);                                  \
                                                                                               \
		return job ? name##_body(&(struct dwprof_thread){ job, job->task, slot }) : 0; \
	}                                                                                      \
	static __always_inline __u64 name(const struct dwprof_thread *thread)                  \
	{                                                                                      \
		return name##_of(thread->slot);                                                \
	}                                                                                      \
	static __always_inline __u64 name##_body(const struct dwprof_thread *thread)

#define DWPROF_SHARED(name, type, state, ...)                                                  \
	DWPROF_SHARED_HEAD(name##_body, type, state, __VA_ARGS__);                             \
	DWPROF_VERIFIED_ONCE __u64 name##_of(__u32 own_slot, DWPROF_NUMBERS(__VA_ARGS__))      \
	{                                                                                      \
		struct dwprof_thread thread = { dwprof_job_at(own_slot), 0, own_slot };        \
                                                                                               \
		if (!thread.job)                                                               \
			return 0;                                                              \
		thread.task = thread.job->task;                                                \
		return name##_body(&thread, dwprof_state(&thread, sizeof(type)), __VA_ARGS__); \
	}                                                                                      \
	DWPROF_SHARED_HEAD(name, type, state, __VA_ARGS__)                                     \
	{                                                                                      \
		return name##_of(thread->slot, __VA_ARGS__);                                   \
	}                                                                                      \
	DWPROF_SHARED_HEAD(name##_body, type, state, __VA_ARGS__)

#define DWPROF_STEP(name, type, state)                                                \
	DWPROF_STEP_HEAD(name, type, state);                                          \
	DWPROF_VERIFIED_ONCE __u64 name##_round(__u32 slot, __u64 index, __u64 count) \
	{                                                                             \
		struct dwprof_thread thread = { dwprof_job_at(slot), 0, slot };       \
                                                                                      \
		if (!thread.job || index >= count)                                    \
			return 1;                                                     \
		thread.task = thread.job->task;                                       \
		return name(&thread, index, dwprof_state(&thread, sizeof(type)));     \
	}                                                                             \
	DWPROF_VERIFIED_ONCE __u64 name##_run(__u32 slot, __u64 first, __u64 count)   \
	{                                                                             \
		_Pragma("nounroll") for (__u64 i = 0; i < DWPROF_ROUNDS_PER_RUN; i++) \
		{                                                                     \
			if (name##_round(slot, first + i, count))                     \
				return 1;                                             \
		}                                                                     \
		return 0;                                                             \
	}                                                                             \
	DWPROF_STEP_HEAD(name, type, state)

#define DWPROF_REPEAT(thread, name, state, count, most)                               \
	do {                                                                          \
		const __u32 slot_ = (thread)->slot;                                   \
		const __u64 count_ = (count);                                         \
		const int is_long_ = (most) > DWPROF_ROUNDS_PER_RUN;                  \
                                                                                      \
		_Pragma("nounroll") for (__u64 at_ = 0; at_ < (most);                 \
					 at_ += is_long_ ? DWPROF_ROUNDS_PER_RUN : 1) \
		{                                                                     \
			if (is_long_ ? name##_run(slot_, at_, count_)                 \
				     : name##_round(slot_, at_, count_))              \
				break;                                                \
		}                                                                     \
	} while (0)

#endif
