/* The ring of one CPU, into which perf events write their records. */
#pragma once

#include <linux/perf_event.h>

#include "core/buffer.h"
#include "core/cursor.h"
#include "sampler/drain_round.h"
#include "sampler/options.h"

struct perf_ring {
	int fd;
	uint32_t cpu;
	struct perf_event_mmap_page *control;
	size_t mapped_size;
	struct buffer wrapped; /* a record that went round the end, in one piece */
};

/* A disabled event that counts nothing and needs no privilege. A ring can decode its records. */
struct perf_event_attr perf_dummy_attr(void);

/* Disables any other event, and gives its records that same layout and clock. */
void perf_ring_prepare(struct perf_event_attr *attr);

/* Whom a perf event watches. */
struct perf_scope {
	int id; /* a thread's id, or a cgroup's descriptor */
	bool is_cgroup;
	const int *leader_fd; /* of the event whose group it is to join; or NULL */
};

#define PERF_SCOPE_SELF ((struct perf_scope){ 0 })
#define PERF_SCOPE_ALL ((struct perf_scope){ -1 })

static inline bool perf_scope_is_thread(struct perf_scope scope)
{
	return !scope.is_cgroup && scope.id >= 0;
}

#define PERF_ANY_CPU UINT32_MAX

/* perf_event_open(2), on one CPU, or for a thread on any. */
int perf_open(const struct perf_event_attr *attr, struct perf_scope scope, uint32_t cpu);

typedef VECTOR(struct perf_ring) perf_rings;

/*
 * Opens a ring for each of @cpus, of a @size that is a power of two and at least a page. It wakes a
 * poller when it holds @wakeup_bytes. ENOBUFS means that this user may not lock so much memory.
 */
MUST_CHECK struct error *perf_rings_open(perf_rings *rings, const id_list *cpus, size_t size,
					 size_t wakeup_bytes);
void perf_rings_close(perf_rings *rings);

/* How many bytes the kernel has ever put into it. */
static inline uint64_t perf_ring_written(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Empties it, unread. */
static inline void perf_ring_discard(struct perf_ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, perf_ring_written(ring), __ATOMIC_RELEASE);
}

/* Gives @take each record that is in the ring now, header included, to add to @round. */
typedef struct error *perf_ring_reader(void *context, struct cursor record,
				       struct drain_round *round);
MUST_CHECK struct error *perf_ring_read(struct perf_ring *ring, perf_ring_reader *take,
					void *context, struct drain_round *round);

/* Makes an event of such a record that is no sample, if it is of use. */
bool perf_ring_decode(struct cursor record, const struct perf_event_attr *attr,
		      struct event *event);
