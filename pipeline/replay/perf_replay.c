#include "pipeline/replay/perf_replay.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "formats/perf_data/reader.h"
#include "modules/running_kernel.h"

bool perf_replay_is_our_kernel(const struct perf_metadata *metadata)
{
	const struct build_id ours = running_kernel_build();
	struct utsname system;

	if (ours.size && metadata->kernel.build_id.size)
		return build_id_equal(&ours, &metadata->kernel.build_id);
	return uname(&system) == 0 && strcmp(system.release, metadata->header.kernel_release) == 0;
}

static uint64_t time_written(const struct input *input)
{
	struct stat status;

	if (fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode))
		return 0;
	return status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
}

struct error *perf_replay(struct input *input, const char *folder,
			  const struct pipeline_options *options, struct catalog *catalog,
			  struct stage *sink)
{
	CLEANUP(perf_metadata_deinit) struct perf_metadata metadata;
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	OWNED(stage_free) struct stage *identifier = NULL;
	struct pipeline_options common = *options;

	perf_metadata_init(&metadata, catalog);
	common.kallsyms_path = NULL;
	common.search.names_as_perf = true;
	TRY(pipeline_init(&pipeline, &common, catalog, sink));
	TRY(pipeline_add_before_naming(&pipeline, perf_name_stage_new(options, &metadata)));
	identifier = identify_stage_new(&pipeline, &metadata, time_written(input));
	TRY_ALLOC(identifier);
	identifier->next = pipeline.head;
	TRY(perf_data_read(input, folder, &metadata, identifier, options->search.notes));
	return stage_finish(identifier);
}
