#include "sampler/bpf/bpf_rings.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#include "bpf/record.h"

#define MIN_RING_BYTES (8 * MIB)
#define MAX_RING_BYTES (128 * MIB)
#define BURST_RINGS_BYTES (512 * MIB) /* in all */
#define WAITS_RINGS_BYTES (32 * MIB)  /* in all: for thousands of threads that wake at once */

struct ring {
	int fd;
	size_t bytes;
	struct ring_buffer *reader;
};

enum growth {
	GROWTH_NONE,
	GROWTH_MAKING,
	GROWTH_SWAPPING, /* the programs may write to either ring */
	GROWTH_DONE,	 /* none writes to the old one any more */
	GROWTH_FAILED,	 /* the old one stays for good */
};

struct group {
	struct bpf_rings *rings;
	uint32_t index;
	struct ring ring;
	size_t wanted_bytes;

	struct ring larger; /* @grower's alone during GROWTH_MAKING */
	_Atomic enum growth growth;
	pthread_t grower;
	bool has_grower;
};

struct bpf_rings {
	bool may_grow; /* unless the user has chosen their size */
	int map_fd;
	ring_buffer_sample_fn take;
	void *context;
	int epoll_fd;
	struct group *draining;
	uint32_t count;
	struct group groups[];
};

uint32_t bpf_rings_count(uint32_t cpu_limit)
{
	return (cpu_limit + BPF_RINGS_CPUS_PER_RING - 1) / BPF_RINGS_CPUS_PER_RING;
}

/* The kernel takes a power of two of its pages. */
static size_t round_size(size_t wanted, size_t most)
{
	size_t size = sysconf(_SC_PAGESIZE);

	while (size < wanted && size < most)
		size *= 2;
	return size;
}

/*
 * Unless told: a tenth of a second of ordinary stacks from each CPU, and many of a fibre's. A probe
 * can fill that in a few milliseconds, so it gets room for a burst while the reader is away.
 */
uint32_t bpf_rings_first_bytes(const struct sampler_options *options, uint32_t cpu_limit)
{
	size_t wanted =
		MAX(MIN_RING_BYTES, DWPROF_STACKS_PER_RING * (size_t)options->open_stack_bytes);

	if (options->ring_bytes)
		return round_size(options->ring_bytes * MIN(cpu_limit, BPF_RINGS_CPUS_PER_RING),
				  SAMPLER_MAX_RING_BYTES);
	if (sampler_options_bursts(options))
		wanted = MAX(wanted, BURST_RINGS_BYTES / bpf_rings_count(cpu_limit));
	if (trigger_plans_have(&options->triggers, TRIGGER_WAITS))
		wanted = MAX(wanted, WAITS_RINGS_BYTES / bpf_rings_count(cpu_limit));
	return round_size(wanted, MAX_RING_BYTES);
}

/* @ring has its size. It has to be closed even if this fails. */
static struct error *ring_open(struct ring *ring, const struct bpf_rings *rings)
{
	struct epoll_event event = { .events = EPOLLIN };

	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "dwprof_samples", 0, 0, ring->bytes, NULL);
	if (ring->fd < 0)
		return error_system(errno, "cannot make a BPF ring buffer of %zu KiB",
				    ring->bytes / KIB);
	ring->reader = ring_buffer__new(ring->fd, rings->take, rings->context, NULL);
	if (!ring->reader || epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, ring->fd, &event))
		return error_system(errno, "cannot map a BPF ring buffer");
	return NULL;
}

static void ring_close(struct ring *ring)
{
	ring_buffer__free(ring->reader);
	close_cleanup(&ring->fd);
	*ring = (struct ring){ .fd = -1 };
}

/* The kernel returns from this only when the programs that had the previous ring have ended. */
static struct error *install(const struct group *group, const struct ring *ring)
{
	if (bpf_map_update_elem(group->rings->map_fd, &group->index, &ring->fd, BPF_ANY))
		return error_system(errno, "cannot give a ring buffer to the BPF programs");
	return NULL;
}

/* A failure ends no recording: the copies that find no room are counted as shortened. */
static void *run_grower(void *argument)
{
	struct group *group = argument;
	OWNED(error_free) struct error *error = ring_open(&group->larger, group->rings);

	if (!error) {
		group->growth = GROWTH_SWAPPING;
		error = install(group, &group->larger);
	}
	group->growth = error ? GROWTH_FAILED : GROWTH_DONE;
	return NULL;
}

static void begin_growth(struct group *group)
{
	group->larger.bytes = group->wanted_bytes;
	group->growth = GROWTH_MAKING;
	group->has_grower = pthread_create(&group->grower, NULL, run_grower, group) == 0;
	if (!group->has_grower)
		group->growth = GROWTH_FAILED;
}

static void join_grower(struct group *group)
{
	if (group->has_grower)
		pthread_join(group->grower, NULL);
	group->has_grower = false;
}

static void drain_group(struct group *group)
{
	enum growth growth = group->growth;
	bool is_emptied = ring_buffer__consume(group->ring.reader) >= 0;

	if (growth == GROWTH_SWAPPING || growth == GROWTH_DONE)
		ring_buffer__consume(group->larger.reader);
	if (growth == GROWTH_FAILED) {
		join_grower(group);
		ring_close(&group->larger);
	} else if (growth == GROWTH_DONE && is_emptied) {
		join_grower(group);
		ring_close(&group->ring);
		group->ring = group->larger;
		group->larger = (struct ring){ .fd = -1 };
		group->growth = GROWTH_NONE;
	}
	if (group->growth == GROWTH_NONE && group->wanted_bytes > group->ring.bytes)
		begin_growth(group);
}

void bpf_rings_drain(struct bpf_rings *rings)
{
	for (uint32_t i = 0; i < rings->count; i++) {
		rings->draining = &rings->groups[i];
		drain_group(rings->draining);
	}
}

void bpf_rings_expect(struct bpf_rings *rings, uint32_t stack_bytes)
{
	size_t wanted = DWPROF_STACKS_PER_RING * (size_t)stack_bytes;
	struct group *group = rings->draining;

	if (unlikely(wanted > group->wanted_bytes) && rings->may_grow)
		group->wanted_bytes = round_size(wanted, DWPROF_MAX_GROWN_RING);
}

int bpf_rings_fd(const struct bpf_rings *rings)
{
	return rings->epoll_fd;
}

struct error *bpf_rings_new(const struct sampler_options *options, uint32_t cpu_limit, int map_fd,
			    ring_buffer_sample_fn take, void *context, struct bpf_rings **result)
{
	uint32_t count = bpf_rings_count(cpu_limit);
	size_t bytes = bpf_rings_first_bytes(options, cpu_limit);
	OWNED(bpf_rings_free)
	struct bpf_rings *rings = calloc(1, sizeof(*rings) + count * sizeof(rings->groups[0]));

	TRY_ALLOC(rings);
	*rings = (struct bpf_rings){ !options->ring_bytes, map_fd, take, context };
	rings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (rings->epoll_fd < 0)
		return error_system(errno, "cannot watch the rings");
	for (uint32_t i = 0; i < count; i++) {
		struct group *group = &rings->groups[rings->count++];

		*group = (struct group){ .rings = rings,
					 .index = i,
					 .ring.bytes = bytes,
					 .wanted_bytes = bytes,
					 .larger.fd = -1 };
		TRY(ring_open(&group->ring, rings));
		TRY(install(group, &group->ring));
	}
	*result = TAKE(rings);
	return NULL;
}

void bpf_rings_free(struct bpf_rings *rings)
{
	for (uint32_t i = 0; i < rings->count; i++) {
		join_grower(&rings->groups[i]);
		ring_close(&rings->groups[i].ring);
		ring_close(&rings->groups[i].larger);
	}
	close_cleanup(&rings->epoll_fd);
	free(rings);
}
