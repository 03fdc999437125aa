#include "sampler/schedule.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "core/clock.h"

/* When the next edge is due, or 0 if there is none. */
static uint64_t next_edge_ns(const struct schedule *schedule)
{
	const struct time_window *window;
	uint64_t offset_ns;

	if (schedule->next_edge / 2 >= schedule->windows->count)
		return 0;
	window = &schedule->windows->items[schedule->next_edge / 2];
	offset_ns = schedule->next_edge % 2 ? window->end_ns : window->start_ns;
	return offset_ns == TIME_WINDOW_NEVER ? 0 : schedule->origin_ns + offset_ns;
}

/* A time of 0 disarms the timer. */
static int arm(const struct schedule *schedule)
{
	uint64_t due_ns = next_edge_ns(schedule);
	const struct itimerspec when = { .it_value = { (time_t)(due_ns / NS_PER_S),
						       (long)(due_ns % NS_PER_S) } };

	return timerfd_settime(schedule->fd, TFD_TIMER_ABSTIME, &when, NULL);
}

struct error *schedule_start(struct schedule *schedule, const time_windows *windows)
{
	if (!windows->count)
		return NULL;
	*schedule = (struct schedule){
		.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
		.windows = windows,
		.origin_ns = clock_ns(CLOCK_MONOTONIC),
		.next_edge = windows->items[0].start_ns ? 0 : 1,
	};
	if (schedule->fd < 0 || arm(schedule))
		return error_system(errno, "cannot set a timer for -D");
	return NULL;
}

void schedule_deinit(struct schedule *schedule)
{
	close_cleanup(&schedule->fd);
}

enum schedule_step schedule_next(struct schedule *schedule)
{
	uint64_t expiries;

	if (schedule->fd < 0 || read(schedule->fd, &expiries, sizeof(expiries)) < 0)
		return SCHEDULE_WAIT;
	schedule->next_edge++;
	arm(schedule);
	if (schedule->next_edge % 2)
		return SCHEDULE_ENABLE;
	return schedule->next_edge / 2 < schedule->windows->count ? SCHEDULE_DISABLE
								  : SCHEDULE_STOP;
}
