#include "sampler/perf/mapping_alert.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>

/* A record takes about 100 bytes. So a storm is over 4 records a millisecond, for 160 records. */
#define CALM_NS_PER_BYTE 2500
#define BURST_BYTES (16 * KIB)

/* The timer is quicker while programs are starting, since those may be gone in a moment. */
#define INTERVAL_NS (4 * NS_PER_MS)
#define QUICK_INTERVAL_NS NS_PER_MS
#define QUICK_AFTER_EXEC_NS (50 * NS_PER_MS)

struct error *mapping_alert_init(struct mapping_alert *alert, const id_list *cpus)
{
	alert->events = PERF_GROUP_DUMMY;
	alert->events.attr.mmap = true;
	alert->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (alert->timer_fd < 0)
		return error_system(errno, "cannot make a timer");
	return perf_rings_open(&alert->rings, cpus, sysconf(_SC_PAGESIZE), 1);
}

void mapping_alert_deinit(struct mapping_alert *alert)
{
	perf_group_close(&alert->events);
	perf_rings_close(&alert->rings);
	close_cleanup(&alert->timer_fd);
}

/* A leaky bucket: a storm begins when the excess reaches BURST_BYTES, and ends when it is 0. */
static bool is_storm(struct mapping_alert *alert, const perf_rings *side_rings, uint64_t now_ns)
{
	uint64_t bytes = 0, allowed = (now_ns - alert->seen_ns) / CALM_NS_PER_BYTE;

	vector_for_each(ring, side_rings)
		bytes += perf_ring_written(ring);
	alert->excess_bytes = excess(alert->excess_bytes + bytes - alert->seen_bytes, allowed);
	alert->excess_bytes = MIN(alert->excess_bytes, BURST_BYTES);
	alert->seen_bytes = bytes;
	alert->seen_ns = now_ns;
	return alert->is_paused ? alert->excess_bytes > 0 : alert->excess_bytes == BURST_BYTES;
}

void mapping_alert_follow(struct mapping_alert *alert, const struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		if (entry->event->type == EVENT_EXEC)
			alert->exec_ns = entry->time_ns;
	}
}

struct error *mapping_alert_rearm(struct mapping_alert *alert, const perf_rings *side_rings,
				  uint64_t now_ns)
{
	bool is_quick = now_ns < alert->exec_ns + QUICK_AFTER_EXEC_NS;
	const struct itimerspec soon = { .it_value.tv_nsec =
						 is_quick ? QUICK_INTERVAL_NS : INTERVAL_NS };
	bool pauses = is_storm(alert, side_rings, now_ns);

	vector_for_each(ring, &alert->rings) {
		perf_ring_discard(ring);
		if (pauses != alert->is_paused &&
		    ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, (unsigned long)pauses))
			return error_system(errno, "cannot pause or resume a perf ring");
	}
	alert->is_paused = pauses;
	if (pauses && timerfd_settime(alert->timer_fd, 0, &soon, NULL))
		return error_system(errno, "cannot set a timer");
	return NULL;
}
