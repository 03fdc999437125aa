/* SPDX-License-Identifier: MIT */
/*
 * libdwprof: whole stacks, with names and lines, for BPF tools.
 *
 * A BPF program puts a snapshot into its ring buffer with dwprof_output(), from
 * <dwprof/capture.bpf.h>. dwprof_unwind() turns the snapshot into frames. dwprof_name() names
 * addresses that a tool has found in another way, and dwprof_read() reads a file of samples.
 *
 * Errors. A function that returns an int gives a negative errno value if it fails, and sets errno.
 * dwprof_error() then has a message. The handle stays usable. A stack that is not whole is no
 * failure: it says why it ends. The library never prints, exits or handles a signal. A lack of
 * memory gives ENOMEM, except within libdw, which can crash or exit if its own allocation fails.
 *
 * Ownership. The library keeps no pointer that it is given, except for the note callback and its
 * context. It owns the samples and frames that it gives out, and all that they point to. They are
 * valid until the next call with their handle, other than dwprof_error(): copy what you keep.
 * Their strings are never NULL, but empty if not known. They come from the target and may hold any
 * bytes, so escape them for a terminal or a page.
 *
 * Growth. Later releases add fields to the end of any struct, and values to any enum. So never
 * allocate, copy or index a sample or a frame. Zero the structs that you fill in, and set their
 * @sz to their size; zero is the default for each field, and NULL for all of a call's options. A
 * field that this release does not know must be zero, or the call fails with EINVAL.
 *
 * Threads. Handles share nothing, so each thread may use its own. One handle may move between
 * threads, but takes one call at a time. Callbacks run on the calling thread. dwprof_follow()
 * starts one thread for its handle, with all signals blocked. A child of fork() must not use or
 * free its parent's handles; exec closes their descriptors. A call may need 256 KiB of stack,
 * and 2 MiB to demangle the longest names.
 *
 * Memory. A handle does not grow with the samples or with the processes that have passed through
 * it. It holds:
 *  - the mappings and JIT names of each living process that it follows or was told of, at most
 *    8,192 earlier states of them, and those of at most 1,024 processes from /proc;
 *  - a descriptor and the tables of each file in those, of up to 128 others, and of their debug
 *    files. Past half of RLIMIT_NOFILE, up to 64 MiB of small files are copied and closed;
 *  - up to 300,000 distinct frames, of some 200 bytes each, after which that cache starts again;
 *  - what it has read of the interpreters in those processes;
 *  - one copy of each distinct path and name that it has met;
 *  - once it follows a process, two descriptors and 256 KiB of locked memory for each CPU.
 */
#ifndef DWPROF_DWPROF_H
#define DWPROF_DWPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DWPROF_API __attribute__((visibility("default")))

/* Handles */

struct dwprof;

enum dwprof_flag {
	/* Give no inlined functions, files or lines, and so read no DWARF for them. */
	DWPROF_NO_LINES = 1 << 0,
	/* Ask the servers in $DEBUGINFOD_URLS for missing files. A call may then take seconds. */
	DWPROF_DEBUGINFOD = 1 << 1
};

struct dwprof_opts {
	size_t sz;
	uint64_t flags;	    /* of enum dwprof_flag */
	uint32_t max_depth; /* the most frames of a stack, not counting inlined ones; 8,192 */
	/* How long a process's mappings are kept once it has left them or has exited; 10,000. */
	uint32_t history_ms;
	const char *symfs; /* a folder in which to look for files and debug files first */
	/* Told of what is no failure but explains a result, such as lost records or a cut file. */
	void (*note)(void *context, const char *text); /* must not call the library */
	void *note_context;
	/*
	 * Languages, as frames name them, with commas between. An unknown one is EINVAL.
	 * As --lua-only does, the first has dwprof_read() give only their frames, and only the
	 * samples that have any. As --no-lua does, the second leaves their frames out.
	 */
	const char *only_languages;
	const char *no_languages;
};

/* Needs no privilege. Returns NULL and sets errno if it fails. */
DWPROF_API struct dwprof *dwprof_new(const struct dwprof_opts *opts);

/* @dw may be NULL. */
DWPROF_API void dwprof_free(struct dwprof *dw);

/* What the last call that failed has to say, for a person. Valid until another call fails. */
DWPROF_API const char *dwprof_error(const struct dwprof *dw);

/*
 * Processes
 *
 * A handle takes a process's mappings from the first of these that has any:
 *  1. dwprof_map().
 *  2. dwprof_follow(), which knows what they were at the time of each snapshot.
 *  3. /proc, when they are needed. That is too late for a process that has exited or has called
 *     exec since, and it costs a reading of /proc/PID/maps for most snapshots.
 *
 * Generated code is named by /tmp/perf-PID.map, except with dwprof_map(). For a followed process a
 * jitdump file serves too.
 *
 * Process and thread ids are those of the caller's PID namespace.
 */

#define DWPROF_ALL_PROCESSES (-1)

/*
 * Follows a process and its descendants, present and future, or DWPROF_ALL_PROCESSES. Their files
 * are opened as they are mapped, so a process may be gone by the time its snapshots are unwound.
 * Call it before the BPF program is attached, and as often as there are processes to add.
 *
 * It listens on every CPU and drops what it hears of other processes, so a process costs no
 * descriptor. It needs root or CAP_PERFMON, or fails with EACCES. ESRCH means that there is no
 * such process.
 */
DWPROF_API int dwprof_follow(struct dwprof *dw, int pid);

/* Executable memory, as a line of /proc/PID/maps describes it. */
struct dwprof_mapping {
	size_t sz;
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	const char *path; /* an ELF file; "[vdso]" for this kernel's; NULL for generated code */
	/*
	 * Without a build id, @path is opened at once. With one, that build is looked for when it
	 * is needed: under the symfs, at @path, and among the debug files.
	 */
	const uint8_t *build_id;
	size_t build_id_size;
};

/*
 * Tells of a mapping, which replaces those that it overlaps. The process need not exist: any @pid
 * from 0 up will do to name the addresses of a file. What was told is kept until dwprof_unmap().
 */
DWPROF_API int dwprof_map(struct dwprof *dw, int pid, const struct dwprof_mapping *mapping);

/* Forgets all that dwprof_map() has told of a process, if anything. */
DWPROF_API int dwprof_unmap(struct dwprof *dw, int pid);

/*
 * Gives snapshots the functions of interpreters, such as Python's and Lua's. @map_fd is that of the
 * map dwprof_runtimes, which <dwprof/capture.bpf.h> adds to a BPF object where DWPROF_RUNTIMES is
 * defined. The handle keeps a duplicate, and from now on describes there each process in which it
 * finds an interpreter. Call it once, best before the BPF program is attached.
 *
 * A process has those frames once it is described. If it is followed, that is a moment after it has
 * mapped the interpreter; with dwprof_map() it is at once. From /proc it is when its first snapshot
 * is unwound, so only the later ones have them.
 *
 * EINVAL means that it is no such map, and EBUSY that the handle has one. With ENOTSUP the map is
 * from a release that this one cannot serve, and snapshots keep their native frames.
 */
DWPROF_API int dwprof_describe_runtimes(struct dwprof *dw, int map_fd);

/* Stacks */

enum dwprof_frame_kind {
	DWPROF_FRAME_USER = 0, /* in an ELF file or the vdso */
	DWPROF_FRAME_KERNEL = 1,
	DWPROF_FRAME_JIT = 2, /* in executable memory that is no ELF file */
	DWPROF_FRAME_INTERPRETED = 3,
	DWPROF_FRAME_UNMAPPED = 4
};

enum dwprof_frame_flag {
	/* The function was inlined into that of the next frame, which has the same address. */
	DWPROF_FRAME_INLINED = 1 << 0,
	/* It is a return address. The names and the line are those of the call before it. */
	DWPROF_FRAME_RETURN = 1 << 1,
	/* It is a runtime's own, such as its interpreter's loop, and dwprof's reports hide it. */
	DWPROF_FRAME_MACHINERY = 1 << 2
};

struct dwprof_frame {
	const struct dwprof_frame *next; /* its caller, or NULL */
	uint64_t address; /* for an interpreted frame, only a number that tells it from others */
	enum dwprof_frame_kind kind;
	uint32_t flags; /* of enum dwprof_frame_flag */

	const char *function;	  /* demangled */
	const char *symbol;	  /* the same, as the file spells it */
	uint64_t function_offset; /* from its start; 0 if inlined, interpreted or without a name */

	const char *module;	 /* a path as the process saw it, or a name in brackets */
	uint64_t module_offset;	 /* in that file, for a user frame; otherwise the address */
	const uint8_t *build_id; /* of the module */
	size_t build_id_size;	 /* 0 if it has none */

	const char *file; /* of the source; kernel frames have none */
	uint32_t line;	  /* 0 if not known */

	const char
		*language; /* such as "lua", if a runtime gave the frame; empty for native code */
};

/* Why a stack goes no further. With ROOT and KERNEL_ONLY it is whole. */
enum dwprof_end {
	DWPROF_END_UNKNOWN = 0,	    /* the file that it came from does not say */
	DWPROF_END_ROOT = 1,	    /* it reached the start of the thread or of a fibre */
	DWPROF_END_KERNEL_ONLY = 2, /* the thread has no user stack */
	DWPROF_END_TRUNCATED = 3,   /* the copy ended first */
	DWPROF_END_DEPTH_LIMIT = 4,
	DWPROF_END_UNREADABLE = 5, /* it needed a page that could not be copied */
	DWPROF_END_NO_MODULE = 6,  /* no mapping has the address, or its file cannot be had */
	DWPROF_END_NO_RULE = 7	   /* nothing says how to leave the last frame */
};

/* "root", "kernel_only" and so on, as the dwprof command has them. The string is constant. */
DWPROF_API const char *dwprof_end_name(enum dwprof_end end);

struct dwprof_sample {
	/* The innermost first, and the kernel's before the user's; NULL if there are none. */
	const struct dwprof_frame *frames;
	enum dwprof_end end;
	/*
	 * If truncated: the copy that would have been enough, or 0. If it is no more than was
	 * allowed, the frames go on in another stack, and a larger copy does not help.
	 */
	uint32_t needed_bytes;

	int pid; /* 0 if the process is outside the caller's PID namespace */
	int tid;
	const char *comm;
	uint64_t time_ns; /* for a snapshot, by the clock of bpf_ktime_get_ns() */

	/* Only a file has these two. */
	const char *event; /* such as "cpu-clock" */
	uint64_t period;   /* the sample's weight, in the event's unit */

	uint32_t cpu;
};

/*
 * Unwinds and names a record from dwprof_output(). @data and @size are the whole record, as the
 * ring buffer's callback gets it, and @fields_size is the size of your own fields at its start.
 * Snapshots may come in any order, within the handle's history_ms. The target is never stopped.
 *
 * Returns 0. EINVAL means that the bytes are no snapshot, or one from a later release.
 */
DWPROF_API int dwprof_unwind(struct dwprof *dw, const void *data, size_t size, size_t fields_size,
			     const struct dwprof_sample **sample);

enum dwprof_name_flag {
	/* The first address is a return address too. */
	DWPROF_NAME_ALL_RETURNS = 1 << 0,
	/* None is: the addresses are no stack, but instructions that have nothing in common. */
	DWPROF_NAME_NO_RETURNS = 1 << 1
};

struct dwprof_name_opts {
	size_t sz;
	uint64_t flags;	  /* of enum dwprof_name_flag */
	uint64_t time_ns; /* when a followed process had the addresses; its last moment */
};

/*
 * Names user addresses of the process @pid, and kernel addresses, for which any @pid will do. The
 * addresses are a stack as bpf_get_stack() gives it: an instruction and then return addresses, up
 * to @count or to the first 0. Each gives a frame, after those of the functions inlined there.
 *
 * Returns the number of frames. ESRCH means that there is a user address, and no way to learn the
 * process's mappings. The kernel's names take root or CAP_SYSLOG.
 */
DWPROF_API int dwprof_name(struct dwprof *dw, int pid, const uint64_t *addresses, size_t count,
			   const struct dwprof_name_opts *opts, const struct dwprof_frame **frames);

/* Files */

/* @sample is valid until this returns. It may use the handle, but not free it. */
typedef int dwprof_sample_fn(void *context, const struct dwprof_sample *sample);

/*
 * Calls @fn for each sample of a dwprof recording or a perf.data file, unwound and named, in the
 * order of time. "-" is standard input. The memory grows with the file's distinct frames, and is
 * freed at the end. A file that was cut short gives the samples that it has, and a note.
 *
 * Returns 0 at the end. If @fn returns anything else, reading stops and that is the result.
 */
DWPROF_API int dwprof_read(struct dwprof *dw, const char *path, dwprof_sample_fn *fn,
			   void *context);

#ifdef __cplusplus
}
#endif

#endif
