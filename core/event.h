/*
 * core/ has the types that all other folders share. The central one is the event, defined here.
 *
 * A source (the sampler, or the reader of a file) makes events, and hands each to a chain of stages
 * (stage.h) that ends in a sink. The first event is the header. Then come the triggers (trigger.h),
 * and then samples mixed with the mappings, forks, execs and exits that are needed to understand
 * them.
 *
 * A sample starts with what was captured, usually a snapshot of registers and stack memory
 * (snapshot.h). The stages fill in the rest, and end with a stack of named frames (stack.h).
 *
 * An event and all that it points to are valid only during the call that delivers it; a batch
 * (batch.h) keeps copies for longer. The exception is what is marked as interned: strings, modules,
 * symbols and frames belong to the pipeline's catalog (catalog.h), where equal ones are one object.
 *
 * The rest of the folder is support: errors as values (error.h), clean-up at the end of a scope
 * (cleanup.h), reading and writing bytes (cursor.h, buffer.h, stream.h), and containers.
 *
 * Start reading at struct event, at the end of this file, and then stage.h.
 */
#pragma once

#include "core/error.h"
#include "core/length.h"
#include "core/snapshot.h"
#include "core/stack.h"
#include "core/trigger.h"
#include "core/wait.h"

struct debug_news;
struct image;
struct jit;
struct jit_origin;
struct runtime_set;
struct space;

/* Where and how the samples were taken. A string that is not known is empty. */
struct header {
	const char *format; /* of the file being read, such as "dwprof"; empty while recording */
	uint32_t format_version;
	bool lacks_stack_ends; /* the format does not say why a stack ends */
	enum arch arch;
	const char *recorder; /* its name and version */
	const char *backend;  /* "bpf" or "perf" */
	const char *hostname;
	const char *kernel_release;
	const char *command_line;
	uint64_t wall_time_ns; /* CLOCK_REALTIME at the event's time; 0 if not known */
	uint32_t cpu_count;
	uint32_t stack_bytes;	    /* the bound on a snapshot; 0 if no stack was copied */
	uint64_t pointer_auth_mask; /* arm64: the bits of a code address that hold a signature */
};

/* What a sample's chains of addresses are. */
enum chain_kind {
	CHAIN_UNCHECKED,   /* return addresses; the user's go only as far as they are credible */
	CHAIN_AS_RECORDED, /* return addresses from another tool's file, which are all kept */
	CHAIN_OF_CALLS,	   /* the same, but each has been moved back into its call instruction */
	CHAIN_UNWOUND,	   /* from another unwinder, and so taken as they are */
	CHAIN_TO_NAME,	   /* the library's caller wants a frame for each: see @first_return */
};

#define CODE_EXCERPT_SIZE 760

/* Some of a process's code, as it was at the moment of a sample. */
struct code_excerpt {
	uint64_t address;
	uint8_t bytes[CODE_EXCERPT_SIZE];
};

struct sample {
	uint32_t trigger; /* its id */
	uint32_t cpu;
	uint64_t period;    /* the sample's weight */
	const char *comm;   /* the thread's name; after the tracker, never NULL and interned */
	const char *cgroup; /* its path, or NULL; interned after the tracker */
	enum wait_state wait_state;
	bool is_waker;	      /* only a live source says so; elsewhere the trigger does */
	bool is_unsampled;    /* likewise; elsewhere stack_is_unsampled() does */
	bool has_foreign_ids; /* they are those of a PID namespace that this process cannot see */

	/* More of a wait. Its waker has the same length. */
	bool goes_on;	    /* the sample is a piece of it, and not the last */
	uint8_t lock_doubt; /* enum lock_doubt */
	uint64_t length_ns; /* so far, where that is not the period (see length.h); or 0 */
	struct wait_lock lock;

	/* What was captured. Chains hold addresses, the leaf first. */
	const struct snapshot *snapshot; /* or NULL */
	const uint64_t *kernel_chain;
	const uint64_t *user_chain; /* from a walk of frame pointers */
	uint64_t link_register; /* arm64: x30 beside that chain, or 0; recordings do not keep it */
	uint32_t kernel_depth;
	uint32_t user_depth;
	enum chain_kind chain_kind;
	uint32_t
		first_return; /* of a CHAIN_TO_NAME: the index from which it has return addresses */
	enum stack_end user_chain_end; /* how the stack ends if there is no snapshot */
	const uint8_t *payload;	       /* such as a tracepoint's fields */
	uint32_t payload_size;
	uint32_t calls_size;
	const uint8_t *calls;	   /* a section from each runtime's walker: see bpf/walker.h */
	const uint8_t *memory_log; /* what runtimes read of the process: see runtimes/memory.h */
	uint32_t memory_log_size;
	const struct code_excerpt *excerpts; /* of code that may be generated */
	uint32_t excerpt_count;

	/* What the stages make of it. A recording supplies the stack itself. */
	struct space *space;
	struct jit *jit;	      /* what the process has said of its generated code, or NULL */
	struct runtime_set *runtimes; /* those of the process, or NULL */
	bool has_stack;
	struct stack stack;	    /* its frames are interned; the array is not */
	const struct sample *waker; /* of a wait, or NULL; from the waker stage */
	struct length length;	    /* of a wait or a call; from the length stage */
	const uint64_t *addresses;  /* where its frames were in memory; from the address stage */
};

/* What the kernel says of a mapped file, to tell it from another at the same path. */
struct file_identity {
	uint64_t device;
	uint64_t inode;	     /* 0 if not known */
	uint64_t generation; /* 0 if not known */
};

/* Executable memory of the event's process. It replaces whatever it overlaps. */
struct mapping_event {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t member_offset; /* where the module starts in a live process's archive, or 0 */
	const char *path;
	struct build_id build_id;
	struct file_identity identity;
	enum frame_kind kind;	       /* of the frames in it: user, kernel or JIT */
	struct image *image;	       /* the file, if the opener has it */
	struct jit_origin *jit_origin; /* or NULL; a stage may take it over */
	const struct module *module;   /* interned; set by the tracker or a recording */
	bool has_runtime;	       /* the file has the code of one, such as an interpreter */
};

/* The .eh_frame that came with some generated code. */
struct code_cfi {
	uint64_t code_size;
	uint64_t address; /* what its relative addresses count from */
	const uint8_t *bytes;
	uint32_t size;
};

/* Code that is in no file, kept so that snapshots can be unwound elsewhere. */
struct code_event {
	const struct module
		*module;  /* interned: the vdso, whole; or NULL for the process's memory */
	uint64_t address; /* 0 for a module */
	const uint8_t *bytes;
	uint32_t size;
	struct code_cfi cfi; /* for the code at @address; an event that has it has no @bytes */
};

/* Recordings store these numbers. */
enum loss_kind {
	LOSS_SAMPLES,
	LOSS_STACK_BYTES,    /* counts samples whose copy was cut short to spare the buffer */
	LOSS_RECORDS,	     /* counts records of mappings and threads */
	LOSS_THROTTLES,	     /* counts the times that the kernel paused a trigger */
	LOSS_32_BIT_CALLERS, /* only old recordings have it: samples that were not unwound */
	LOSS_SKIPPED_HITS,   /* counts hits of probes that no filter has seen: bystanders' too */
	LOSS_SWITCHES,	     /* counts records of context switches */
	LOSS_MISSED_TICKS,   /* counts ticks of a clock whose timer was held up for long */
	LOSS_RETURNS,	     /* counts probed calls that were not seen to return */
	LOSS_FREES,	  /* counts blocks that stay live because their free may have been missed */
	LOSS_LIVE_BLOCKS, /* counts allocations whose free could not be watched for */
	LOSS_KIND_COUNT,
};

struct loss {
	enum loss_kind kind;
	uint64_t count; /* since the last such event */
};

/* The event's thread is new. So is its process, unless that is the parent's. */
struct fork_event {
	uint32_t parent_pid;
	uint32_t parent_tid;
};

/* Recordings store these numbers. */
enum switch_kind {
	SWITCH_IN,
	SWITCH_OUT,
	SWITCH_OUT_PREEMPTED,
	SWITCH_KIND_COUNT,
};

/* The event's thread enters or leaves a CPU. */
struct switch_event {
	enum switch_kind kind;
	uint32_t cpu;
};

enum event_type {
	EVENT_HEADER,  /* the first event; its time is the start of the recording */
	EVENT_TRIGGER, /* comes before the trigger's first sample */
	EVENT_SAMPLE,
	EVENT_MAPPING,
	EVENT_CODE,
	EVENT_FORK,
	EVENT_EXEC, /* the process has lost its mappings and other threads, and has a new @comm */
	EVENT_COMM, /* the thread exists, and has this @comm */
	EVENT_EXIT, /* of one thread; a process lives until its last thread has gone */
	EVENT_SWITCH,
	EVENT_LOSS,
	EVENT_NAME, /* @frame, which earlier samples may hold, has a new symbol or lines */
	EVENT_TICK, /* a live source has delivered all up to this time; ten come each second */
	EVENT_END,  /* the last event, if the recorder finished in good order */
	EVENT_FREE, /* of a sampled @block; it goes no further than pipeline/live/heap_stage.h */
};

struct event {
	enum event_type type;
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns; /* mostly rising, but a late event can step back */
	union {
		struct header header;
		struct trigger trigger;
		struct sample sample;
		struct mapping_event mapping;
		struct code_event code;
		struct fork_event fork;
		struct switch_event context_switch;
		const char *comm;
		struct loss loss;
		struct frame *frame; /* interned */
		uint64_t block;	     /* its id: see bpf/heap.h */
	};
	struct debug_news *jit_news; /* for the tracker, or NULL: see pipeline/live/jit_watch.h */
};
