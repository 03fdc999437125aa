#include "modules/debugdata.h"

#include <errno.h>
#include <lzma.h>

#include "core/buffer.h"
#include "modules/section.h"

#define STEP (64 * KIB)

/* Returns LZMA_STREAM_END if all went well. */
static lzma_ret inflate_xz(const struct section *packed, struct buffer *to)
{
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, DEBUGDATA_MAX_SIZE, 0);

	stream.next_in = packed->bytes;
	stream.avail_in = packed->size;
	while (status == LZMA_OK && to->size < DEBUGDATA_MAX_SIZE) {
		stream.next_out = buffer_room(to, STEP);
		stream.avail_out = STEP;
		if (!stream.next_out)
			return LZMA_MEM_ERROR;
		status = lzma_code(&stream, LZMA_FINISH);
		to->size += STEP - stream.avail_out;
	}
	return status;
}

static struct error *load(void *link, struct image *image)
{
	struct image **embedded = link;
	CLEANUP(section_deinit) struct section packed = { 0 };
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	OWNED(error_free) struct error *error = NULL;
	lzma_ret status;

	TRY(section_read(image, ".gnu_debugdata", &packed));
	if (!packed.size)
		return NULL;
	status = inflate_xz(&packed, &file);
	if (status == LZMA_STREAM_END)
		error = image_from_memory(TAKE(file.bytes), file.size, image->path, embedded);
	TRY_ALLOC(status != LZMA_MEM_ERROR && !(error && error->code == ENOMEM));
	if (!*embedded)
		notes_add(image_notes(image),
			  ".gnu_debugdata of %s is damaged or over %zu MiB, and is not used",
			  image->path, DEBUGDATA_MAX_SIZE / MIB);
	return NULL;
}

struct error *debugdata_open(struct image *image, struct image **embedded)
{
	return image_load_link(image, IMAGE_DEBUGDATA, load, embedded);
}
