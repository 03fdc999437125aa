#include "pipeline/track/moved_text.h"

#include "modules/process_memory.h"

#define PROBE_SIZE 256
#define PROBE_COUNT 5

/* Most probes must agree, not all: a debugger or a uprobe changes a byte here and there. */
static bool is_copy(uint32_t tid, const struct mapping_event *mapping, const struct image *image)
{
	uint64_t length = mapping->end - mapping->start;
	size_t size = MIN(length, PROBE_SIZE), agreed = 0;

	for (size_t i = 0; i < PROBE_COUNT; i++) {
		uint64_t offset = (length - size) / (PROBE_COUNT - 1) * i;
		uint8_t theirs[PROBE_SIZE], ours[PROBE_SIZE];

		agreed +=
			process_memory_read(tid, mapping->start + offset, theirs, size) == size &&
			image_read_file(image, mapping->file_offset + offset, ours, size) == size &&
			memcmp(theirs, ours, size) == 0;
	}
	return 2 * agreed > PROBE_COUNT;
}

/* @bias is what the loader added to the addresses of @file's image. */
static bool adopt_code(uint32_t tid, const struct mapping_event *file, uint64_t bias,
		       struct mapping_event *anonymous)
{
	vector_for_each(segment, &file->image->segments) {
		uint64_t start = bias + segment->address;
		struct mapping_event code = *file;

		code.start = MAX(anonymous->start, start);
		code.end = MIN(anonymous->end, start + segment->size);
		code.file_offset = segment->file_offset + (code.start - start);
		if (!segment->is_code || code.start >= code.end ||
		    !is_copy(tid, &code, file->image))
			continue;
		code.image = image_hold(file->image);
		code.build_id = file->image->build_id;
		*anonymous = code;
		return true;
	}
	return false;
}

static bool adopt_neighbour(struct store *store, struct event file, struct mapping_event *anonymous)
{
	const struct mapping_event *mapped = &file.mapping;
	OWNED(image_release) struct image *image = NULL;
	OWNED(error_free) struct error *error = store_open_mapped(store, &file, &image);

	if (error)
		return false;
	file.mapping.image = image;
	/* Segments can share a page of the file, so the mapping may be of any that it touches. */
	vector_for_each(segment, &image->segments) {
		uint64_t bias = mapped->start - mapped->file_offset + segment->file_offset -
				segment->address;

		if (segment->file_offset < mapped->file_offset + (mapped->end - mapped->start) &&
		    segment->file_offset + segment->size > mapped->file_offset &&
		    adopt_code(file.tid, mapped, bias, anonymous))
			return true;
	}
	return false;
}

/* Huge pages are large, so a program has few runs of them, and a JIT's many are passed over. */
#define MAX_DISTANCE 4

void moved_text_identify(struct store *store, uint32_t pid, struct proc_maps *maps, size_t index)
{
	size_t end = MIN(index + MAX_DISTANCE + 1, maps->lines.count);

	for (size_t i = index - MIN(index, MAX_DISTANCE); i < end; i++) {
		const struct event file = { EVENT_MAPPING, pid, maps->tid,
					    .mapping = maps->lines.items[i].mapping };

		if (file.mapping.kind == FRAME_USER && file.mapping.identity.inode &&
		    adopt_neighbour(store, file, &maps->lines.items[index].mapping))
			return;
	}
}
