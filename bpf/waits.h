/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs that record waits and their loader share. */
#pragma once

#include <linux/types.h>

#define WAITS_CONFIG_SECTION ".rodata.waits"
#define WAITS_CONTROL_SECTION ".data.waits"

#define WAITS_MAX_THREADS 65536
#define WAITS_MAX_OVERFLOW (2 * WAITS_MAX_THREADS)
#define WAITS_STASH_COUNT 1024
#define WAITS_MAX_INTERVAL_NS 1000000000
#define WAITS_PHASE_BITS 4
#define WAITS_MAX_OFFERED_RECORD 1024

/* Which program sees a thread resume: the first that the kernel allows. */
enum waits_hook {
	WAITS_TRACEPOINT, /* sched_exit_tp */
	WAITS_KPROBE,	  /* on finish_task_switch() */
	WAITS_SWITCH,	  /* sched_switch, which cannot read its memory: copy as it leaves */
};

struct waits_config {
	__u64 min_ns;
	__u64 max_ns;	   /* 0 sets no limit */
	__u64 interval_ns; /* at which to sample short waits; 0 fits that to their rate */
	__u64 cgroup_id;   /* for SAMPLER_FILTER_CGROUP */
	__u32 hook;	   /* enum waits_hook */
	__u32 records_wakers;
	__u32 waker_trigger;
	__u32 has_switch_state; /* sched_switch has the state as an argument, from Linux 5.18 */
	__u32 lists_sleepers;	/* user space fills the map "asleep", as no sweep can find them */
	__u32 padding;
};

/* A sweep visits the threads that are off CPU. */
enum waits_sweep {
	WAITS_SWEEP_START, /* to begin the waits that began before the recording */
	WAITS_SWEEP_SPLIT, /* to record the long ones so far */
	WAITS_SWEEP_END,   /* to end them all; none begins until the next WAITS_SWEEP_START */
};

struct waits_control {
	__u64 since_ns;	   /* when the recording of waits last began */
	__u64 until_ns;	   /* when it ended; all ones while it goes on */
	__u64 split_ns;	   /* how much of a wait is worth recording by itself */
	__u32 sweep;	   /* enum waits_sweep */
	__u32 is_offering; /* this is the first of its two passes: see sleepers.bpf.c */
};

/* A target thread that has waited, and its latest wait. The first word is for exchange(). */
struct waiter {
	__u64 unrecorded_ns; /* since when its wait has yet to be recorded; 0 if it runs */
	__u64 start_ns;
	__u64 offered_ns;  /* the start of the latest wait that a sweep has offered */
	__u64 stash;	   /* where its stacks are, if they were copied early: see switches.bpf.c */
	__u64 waker_stash; /* where its waker's are */
	__s64 credit;	   /* see wakers.bpf.h */
	__u32 is_waker_skipped;
	__u32 is_split; /* a sweep has recorded a piece of the wait */
	__u32 serial;	/* as in struct waits_note */
	__u32 cpu;
	__u32 state;	   /* enum waits_state */
	__u32 phase_index; /* these four are for thinning.bpf.h */
	__u32 shift;
	__u32 seed;
	__u32 phases[1 << WAITS_PHASE_BITS];
};

/* A cache line for each CPU. */
struct waits_cpu {
	__u64 switch_ns; /* when it last switched threads */
	__u64 next_task; /* the address of the task that it then switched to */
	__u64 round_ns;	 /* when its round began: see thinning.bpf.h */
	__u32 recorded;	 /* how many waits it has recorded in that round */
	__u32 shift;	 /* unless 0: it samples the waits that are shorter than 2^shift ns */
	__u32 is_excluded;
	__u32 padding[7];
};

/* As enum wait_state. */
enum waits_state {
	WAITS_SLEEP = 1,
	WAITS_DISK,
	WAITS_PREEMPTED,
};

/* What a record tells of its wait. */
enum waits_part {
	WAITS_WHOLE,  /* its stacks and its length */
	WAITS_STACK,  /* its stacks, to be kept until its end is told */
	WAITS_WAKER,  /* the stacks of the thread that ended it, likewise */
	WAITS_END,    /* its length */
	WAITS_SO_FAR, /* the length of a part: it goes on, with the same stacks */
	/* Only from the perf backend, whose WAITS_STACK has the time at which the wait began. */
	WAITS_PREEMPTION,
	WAITS_RESUMPTION,
};

/* A note's lock is an address, perhaps with a flag. */
#define WAITS_LOCK_ADDRESS ((1ULL << 56) - 1)
#define WAITS_LOCK_IS_VECTOR (1ULL << 62) /* the address is that of futex_waitv(2)'s vector */
#define WAITS_LOCK_IS_UNSURE (1ULL << 63) /* it is the argument of a call that may be another */

/* The payload of every record. */
struct waits_note {
	__u32 tid;    /* of the thread that waits */
	__u32 serial; /* tells its waits apart, so that none gets the stacks of another */
	__u8 part;    /* enum waits_part */
	__u8 state;   /* enum waits_state */
	__u8 has_waker;
	__u8 is_bystander; /* the waker is no target: the record has only its kernel stack */
	__u32 goes_on;	   /* the record is of a piece of the wait, and not the last */
	__u64 length_ns;   /* of the wait so far, whatever time the record stands for */
	__u64 lock;	   /* the futex that the thread sleeps on, or 0 */
};

/* The length of a wait, where a ring has no room even for a record without stacks. */
struct waits_overflow {
	__u64 time_ns;
	__u64 period;
	__u64 cgroup_id;
	__u32 pid;
	__u32 cpu;
	char comm[16];
	struct waits_note note;
};

/* What a sweep writes for a thread whose stack user space is to copy. A record follows it. */
struct waits_offer {
	__u64 task; /* the key of its struct waiter */
	__u64 start_ns;
	__u64 thread_pointer;
	__u64 record_size;
};

/* Where a sweep without an iterator leaves an offer. */
struct waits_offer_slot {
	struct waits_offer offer; /* its task is 0 if there is none */
	__u8 record[WAITS_MAX_OFFERED_RECORD];
};
