#include "pipeline/unwind/data_mapping.h"

#include "core/text.h"
#include "modules/file.h"
#include "modules/mapped_file.h"
#include "sampler/targets/proc_maps.h"

static struct error *describe(const struct event *event, struct data_mapping *found)
{
	const struct mapping_event *mapping = &event->mapping;
	struct stat status;
	OWNED(close) int located = mapped_file_locate(event, &status);

	found->file_start = mapping->start - mapping->file_offset;
	found->fd = located < 0 ? -1 : file_reopen(located);
	TRY_ALLOC(found->path = strndup(mapping->path, text_path_length(mapping->path)));
	return NULL;
}

struct error *data_mapping_find(const struct event *event, uint64_t address,
				struct data_mapping *found)
{
	CLEANUP(proc_maps_deinit) struct proc_maps maps = { 0 };

	TRY(proc_maps_read(&maps, event->tid));
	if (!maps.lines.count) {
		proc_maps_deinit(&maps);
		TRY(proc_maps_read(&maps, event->pid));
	}
	vector_for_each(line, &maps.lines) {
		if (address >= line->mapping.start && address < line->mapping.end)
			return describe(&(struct event){ EVENT_MAPPING, event->pid, maps.tid,
							 .mapping = line->mapping },
					found);
	}
	return NULL;
}
