/*
 * A probe is a place in code whose every hit can be a sample: a tracepoint, a kprobe, a uprobe or a
 * USDT probe. A request is how the user named some. Each kind has a file that finds them.
 */
#pragma once

#include <linux/perf_event.h>

#include "bpf/probe.h"
#include "core/buffer.h"
#include "modules/image.h"

struct heap_options;

enum probe_kind {
	PROBE_TRACEPOINT,
	PROBE_KPROBE,
	PROBE_UPROBE,
	PROBE_USDT,
	PROBE_DURATION, /* the uprobes at both ends of a function's calls */
	PROBE_HEAP,	/* those by which blocks of the heap are sampled */
};

/* One allocation. The strings point into @text, and are empty where they do not apply. */
struct probe_request {
	enum probe_kind kind;
	const char *file;
	const char *group; /* a tracepoint's system or a USDT provider */
	const char *name;
	const char *terms; /* such as "/period=10/" */
	char text[];
};

/* The processes in which a request's file is looked for. */
struct probe_targets {
	const uint32_t *pids; /* running processes... */
	size_t pid_count;
	const char *command; /* ...or a program that has yet to start, as execvp(3) takes it */
	struct notes *notes;
	const struct heap_options *heap;
};

/* What one perf event is opened on. */
struct probe_place {
	uint32_t perf_type;
	uint64_t perf_config;
	char *target;	     /* owned: a kernel function, the path of @image, or NULL */
	struct image *image; /* held, or NULL */
	uint64_t file_offset;
	uint64_t semaphore_offset; /* in the file, for a USDT probe that has one; or 0 */
	bool is_in_own_file;	   /* dwprof made @image, so none but its targets map it */
	struct probe_site site;	   /* the layout of the payload; the rest is left to the backend */
};

struct probe {
	enum probe_kind kind;
	char *name;
	uint16_t type;	     /* the id in its format */
	char *format;	     /* as in tracefs */
	char *kernel_format; /* if the kernel's own samples hold less than @format says; or NULL */
	bool is_dynamic;     /* a "tracepoint" that another tool has made of a kprobe or a uprobe */
	VECTOR(struct probe_place) places;
};

typedef VECTOR(struct probe) probe_list;

/* Adds at least one probe to @probes, or says why there is none. @name is what the user wrote. */
typedef struct error *probe_finder(const struct probe_request *request, const char *name,
				   const struct probe_targets *targets, probe_list *probes);

probe_finder probes_find, tracepoints_find, kprobes_find, uprobes_find, usdt_find;
probe_finder durations_find, heap_find;

/* Visits each of this kernel's tracepoints, in the order of their names. */
typedef struct error *tracepoint_visitor(void *context, const char *system, const char *name);
MUST_CHECK struct error *tracepoints_list(tracepoint_visitor *visit, void *context);

/* Tells the site of each tracepoint in @probes which frame to leave out: see iterators.c. */
void iterators_locate(const probe_list *probes);

/* Opens a disabled kprobe that every thread hits as it gets a CPU, or gives -1. */
int kprobes_open_switch(void);

void probe_list_deinit(probe_list *probes);

static inline bool probe_kind_is_user(enum probe_kind kind)
{
	return kind != PROBE_TRACEPOINT && kind != PROBE_KPROBE;
}

/* Says in @attr what to open. It then points into @place. */
void probe_place_describe(const struct probe_place *place, struct perf_event_attr *attr);

/* Explains the @code with which the kernel has refused to set @place. */
struct error *probe_refusal(int code, const struct probe *probe, const struct probe_place *place);

/* For a finder: adds a probe with no places, which is valid until the next is added. */
MUST_CHECK struct error *probe_list_add(probe_list *probes, enum probe_kind kind, const char *name,
					struct probe **probe);

/* The perf type of the "kprobe" or "uprobe" source of events. */
MUST_CHECK struct error *probe_source_type(const char *source, uint32_t *type);

/* Gives @probe a format of its address, and then the arguments of its first place. */
MUST_CHECK struct error *probe_make_format(struct probe *probe, size_t argument_count);

/*
 * The place at @address that can also serve as @site, or NULL. After a call there may be two: the
 * return to an instruction comes before what that instruction does.
 */
struct probe_place *probe_find_user_place(const struct probe *probe, const struct image *image,
					  uint64_t address, const struct probe_site *site);

/* Adds a place at @address, unless it is there already. @semaphore is an address too, or 0. */
MUST_CHECK struct error *probe_add_user_place(struct probe *probe, struct image *image,
					      uint64_t address, uint64_t semaphore,
					      const struct probe_site *site);
