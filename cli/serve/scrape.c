#include "cli/serve/scrape.h"

#include <errno.h>
#include <sys/mman.h>

#include "cli/memory.h"
#include "formats/recording.h"
#include "pipeline/live/live.h"
#include "pipeline/replay/replay.h"
#include "report/loader.h"

static struct error *record(const struct sampler_options *options, const struct live_options *live,
			    struct output *output)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(sampler_free) struct sampler *sampler = NULL;
	OWNED(stage_free)
	struct stage *writer = recording_writer_new(output, false);

	TRY_ALLOC(writer);
	TRY(sampler_start(options, &sampler));
	TRY(live_run(sampler, live, &catalog, writer, NULL));
	return output_flush(output);
}

/* A profile points to frames, which a live pipeline frees now and then. So it records first. */
struct error *scrape_run(const struct sampler_options *options, uint64_t duration_ns, int stop_fd,
			 struct pprof_limits limits, struct output *output)
{
	const struct live_options live = { .stop_fd = stop_fd,
					   .duration_ns = duration_ns,
					   .is_duration_fixed = true,
					   .notes = options->notes };
	OWNED(close) int fd = memfd_create("recording", MFD_CLOEXEC);
	CLEANUP(output_deinit) struct output recording = { .fd = fd, .name = "memory" };
	CLEANUP(loader_deinit) struct loader loader = { 0 };
	struct view view = { .options = &VIEW_OPTIONS_DEFAULT, .notes = options->notes };
	char path[32];
	const struct replay_options replay = { .path = path, .demangle = true };

	if (fd < 0)
		return error_system(errno, "cannot keep a recording in memory");
	TRY(record(options, &live, &recording));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	TRY(loader_init(&loader, &(struct profile_options){ .in_time = true },
			&(struct wait_options){ 0 }));
	TRY(replay_run(&replay, &loader.catalog, loader.summary));
	TRY(loader_finish(&loader, &(struct selection){ 0 }, &replay.path, 1, &view));
	TRY(memory_check());
	TRY(pprof_write_within(&view, limits, output));
	return output_flush(output);
}
