/* Maps code under an alert of its own, by a made-up clock, and prints what would wake a reader. */
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>

#include "sampler/perf/mapping_alert.h"
#include "sampler/perf/side_band.h"

#define PATIENCE_MS 10000

struct rig {
	struct mapping_alert alert;
	struct side_band side_band;
	perf_rings rings;
};

static struct error *open_rig(struct rig *rig)
{
	uint32_t cpu = sched_getcpu();
	const id_list cpus = { &cpu, 1 };
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	TRY(mapping_alert_init(&rig->alert, &cpus));
	TRY(side_band_open_rings(&rig->rings, &cpus, SIZE_MAX));
	TRY(perf_group_open(&rig->alert.events, PERF_SCOPE_SELF, rig->alert.rings.items));
	TRY(perf_group_open(&rig->side_band.events, PERF_SCOPE_SELF, rig->rings.items));
	TRY(perf_group_switch(&rig->alert.events, true));
	return perf_group_switch(&rig->side_band.events, true);
}

static bool is_ready(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms) > 0;
}

static struct error *play_round(struct rig *rig, uint64_t now_s, int mappings)
{
	TRY(mapping_alert_rearm(&rig->alert, &rig->rings, now_s * NS_PER_S));
	while (mappings--)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	if (is_ready(rig->rings.items[0].fd, 0))
		puts("side-band");
	else if (is_ready(rig->alert.rings.items[0].fd, 0))
		puts("alert");
	else
		puts(is_ready(rig->alert.timer_fd, PATIENCE_MS) ? "timer" : "nothing");
	return NULL;
}

/* Each argument is a round: the second in which it begins, a colon, and how many it maps. */
int main(int argc, char **argv)
{
	static struct rig rig;
	struct error *error;

	rig = (struct rig){ MAPPING_ALERT_INIT, side_band_new() };
	error = open_rig(&rig);
	for (int i = 1; !error && i < argc; i++) {
		char *colon;
		uint64_t now_s = strtoull(argv[i], &colon, 10);

		error = play_round(&rig, now_s, (int)strtol(colon + 1, NULL, 10));
	}
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
