/* Compresses a stream as gzip does. */
#pragma once

#include <zlib.h>

#include "core/stream.h"

/* All zeros needs no deinit, and allows one. */
struct gzip {
	struct buffer pending; /* the writer adds to this */
	struct output *output;
	z_stream stream;
};

MUST_CHECK struct error *gzip_init(struct gzip *gzip, struct output *output);

/* Compresses once enough is pending. */
MUST_CHECK struct error *gzip_spill(struct gzip *gzip);

/* Ends the stream, and leaves the output's last flush to the caller. */
MUST_CHECK struct error *gzip_finish(struct gzip *gzip);
void gzip_deinit(struct gzip *gzip);
