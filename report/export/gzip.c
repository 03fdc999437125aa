#include "report/export/gzip.h"

#define STEP_BYTES (64 * KIB)
#define WITH_GZIP_HEADER 16
#define DEFAULT_MEMORY_LEVEL 8

struct error *gzip_init(struct gzip *gzip, struct output *output)
{
	gzip->output = output;
	TRY_ALLOC(deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED,
			       MAX_WBITS + WITH_GZIP_HEADER, DEFAULT_MEMORY_LEVEL,
			       Z_DEFAULT_STRATEGY) == Z_OK);
	return NULL;
}

static struct error *compress_pending(struct gzip *gzip, int flush)
{
	struct buffer *to = &gzip->output->pending;
	z_stream *stream = &gzip->stream;

	TRY_ALLOC(!gzip->pending.failed);
	stream->next_in = gzip->pending.bytes;
	stream->avail_in = gzip->pending.size;
	gzip->pending.size = 0;
	do {
		stream->next_out = buffer_room(to, STEP_BYTES);
		TRY_ALLOC(stream->next_out);
		stream->avail_out = STEP_BYTES;
		deflate(stream, flush); /* With a sound stream and room to write, it cannot fail. */
		to->size += STEP_BYTES - stream->avail_out;
	} while (!stream->avail_out);
	return output_spill(gzip->output);
}

struct error *gzip_spill(struct gzip *gzip)
{
	return gzip->pending.size < STEP_BYTES ? NULL : compress_pending(gzip, Z_NO_FLUSH);
}

struct error *gzip_finish(struct gzip *gzip)
{
	return compress_pending(gzip, Z_FINISH);
}

void gzip_deinit(struct gzip *gzip)
{
	deflateEnd(&gzip->stream);
	buffer_deinit(&gzip->pending);
}
