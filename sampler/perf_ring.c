#include "sampler/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "formats/perf_record.h"

struct perf_event_attr perf_ring_attr(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.disabled = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
}

int perf_open(const struct perf_event_attr *attr, uint32_t tid, uint32_t cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The ring belongs to an idle event on dwprof itself, since a target's hangs up when it exits. */
struct error *perf_ring_init(struct perf_ring *ring, uint32_t cpu, size_t size)
{
	struct perf_event_attr attr = perf_ring_attr();
	void *memory;

	attr.exclude_kernel = true;
	attr.watermark = true;
	attr.wakeup_watermark = 1;
	*ring = (struct perf_ring){ .fd = perf_open(&attr, 0, cpu),
				    .cpu = cpu,
				    .mapped_size = size + sysconf(_SC_PAGESIZE) };
	if (ring->fd < 0)
		return error_system(errno, "cannot open a perf event on CPU %u", cpu);
	memory = mmap(NULL, ring->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (memory == MAP_FAILED)
		return error_system(errno, "cannot map a perf ring of %zu KiB", size / KIB);
	ring->control = memory;
	return NULL;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->mapped_size);
	close_cleanup(&ring->fd);
	buffer_deinit(&ring->wrapped);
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

struct error *perf_ring_drain(struct perf_ring *ring, struct harvest *harvest)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	const struct perf_event_attr attr = perf_ring_attr();
	uint64_t tail = ring->control->data_tail;

	while (tail < head) {
		struct cursor record;
		struct event event;

		TRY(record_at(ring, tail, &record));
		if (perf_record_decode(record, &attr, &event) == PERF_RECORD_IS_EVENT)
			TRY(harvest_add(harvest, &event));
		tail += record.size;
	}
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	return NULL;
}
