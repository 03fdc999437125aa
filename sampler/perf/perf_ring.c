#include "sampler/perf/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "formats/perf_record.h"

void perf_ring_prepare(struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->disabled = true;
	attr->sample_id_all = true;
	attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
}

struct perf_event_attr perf_dummy_attr(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true };

	perf_ring_prepare(&attr);
	return attr;
}

int perf_open(const struct perf_event_attr *attr, struct perf_scope scope, uint32_t cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, scope.id, cpu,
			    scope.leader_fd ? *scope.leader_fd : -1,
			    PERF_FLAG_FD_CLOEXEC | (scope.is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

/* The ring belongs to an idle event on dwprof itself, since a target's hangs up when it exits. */
static struct error *open_ring(struct perf_ring *ring, uint32_t cpu, size_t size,
			       size_t wakeup_bytes)
{
	struct perf_event_attr attr = perf_dummy_attr();
	void *memory;

	attr.watermark = true;
	attr.wakeup_watermark = wakeup_bytes;
	*ring = (struct perf_ring){ .fd = perf_open(&attr, PERF_SCOPE_SELF, cpu),
				    .cpu = cpu,
				    .mapped_size = size + sysconf(_SC_PAGESIZE) };
	if (ring->fd < 0)
		return error_system(errno, "cannot open a perf event on CPU %u", cpu);
	memory = mmap(NULL, ring->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (memory == MAP_FAILED && (errno == EPERM || errno == ENOMEM))
		return error_new(
			ENOBUFS,
			"cannot lock a ring of %zu KiB for each CPU: lower -m, or raise ulimit -l",
			size / KIB);
	if (memory == MAP_FAILED)
		return error_system(errno, "cannot map a perf ring of %zu KiB", size / KIB);
	ring->control = memory;
	return NULL;
}

struct error *perf_rings_open(perf_rings *rings, const id_list *cpus, size_t size,
			      size_t wakeup_bytes)
{
	TRY_ALLOC(vector_reserve(rings, cpus->count));
	vector_for_each(cpu, cpus)
		TRY(open_ring(&rings->items[rings->count++], *cpu, size, wakeup_bytes));
	return NULL;
}

void perf_rings_close(perf_rings *rings)
{
	vector_for_each(ring, rings) {
		if (ring->control)
			munmap(ring->control, ring->mapped_size);
		close_cleanup(&ring->fd);
		buffer_deinit(&ring->wrapped);
	}
	vector_deinit(rings);
}

/* Records are aligned to 8 bytes, so a header is always in one piece. */
static struct error *record_at(struct perf_ring *ring, uint64_t position, struct cursor *record)
{
	const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
	size_t offset = position & (ring->control->data_size - 1);
	size_t before_end = ring->control->data_size - offset;
	struct perf_event_header header;

	memcpy(&header, data + offset, sizeof(header));
	*record = cursor_over(data + offset, header.size);
	if (header.size <= before_end)
		return NULL;
	ring->wrapped.size = 0;
	buffer_add(&ring->wrapped, data + offset, before_end);
	buffer_add(&ring->wrapped, data, header.size - before_end);
	TRY_ALLOC(!ring->wrapped.failed);
	*record = cursor_over(ring->wrapped.bytes, header.size);
	return NULL;
}

struct error *perf_ring_read(struct perf_ring *ring, perf_ring_reader *take, void *context,
			     struct drain_round *round)
{
	uint64_t head = perf_ring_written(ring);
	uint64_t tail = ring->control->data_tail;

	while (tail < head) {
		struct cursor record;

		TRY(record_at(ring, tail, &record));
		TRY(take(context, record, round));
		tail += record.size;
		/* At once, since a small ring holds only a few stacks. */
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
	return NULL;
}

/* perf_record_decode() leaves the hardware's losses alone: in a file, perf reuses their type. */
bool perf_ring_decode(struct cursor record, const struct perf_event_attr *attr, struct event *event)
{
	struct perf_event_header header;

	if (perf_record_decode(record, attr, event) == PERF_RECORD_IS_EVENT)
		return true;
	cursor_copy(&record, &header, sizeof(header));
	if (header.type != PERF_RECORD_LOST_SAMPLES)
		return false;
	event->type = EVENT_LOSS;
	event->loss = (struct loss){ LOSS_SAMPLES, cursor_u64(&record) };
	return true;
}
