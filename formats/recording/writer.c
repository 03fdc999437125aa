/* The sink that writes a recording. It decides when a chunk closes and when interning restarts. */
#include <errno.h>

#include "formats/recording.h"
#include "formats/recording/event_encoder.h"
#include "formats/recording/live_state.h"

/* With ten ticks a second, this closes a chunk within a second. */
#define CHUNK_NS (800 * NS_PER_MS)
#define CHUNK_BYTES MIB

/* A span lasts this long, and longer while a restart would be a large share of the file. */
#define SPAN_NS (10 * NS_PER_S)
#define SPAN_MIN_BYTES (64 * KIB)
#define SPAN_BYTES_PER_REPEATED_BYTE 8
/* This bounds memory, whatever the time. */
#define SPAN_DEFINITIONS (1 << 19)

struct writer {
	struct stage stage;
	struct stage repeater; /* takes the live state at a restart */
	struct chunk_writer chunks;
	struct event_encoder encoder;
	struct live_state live;
	bool has_header;
	int failure; /* the code of the first error; nothing is written after one */

	uint64_t now_ns; /* the last tick, or a later event's time */
	uint64_t chunk_start_ns;
	uint64_t span_start_ns;
	uint64_t span_bytes; /* in closed chunks, before compression */
	uint64_t repeated_bytes;
};

static struct error *close_chunk(struct writer *writer)
{
	writer->span_bytes += writer->chunks.size;
	return chunk_writer_close(&writer->chunks);
}

static struct error *encode(struct writer *writer, const struct event *event)
{
	TRY(event_encoder_add(&writer->encoder, event));
	return writer->chunks.size < CHUNK_BYTES ? NULL : close_chunk(writer);
}

static struct error *repeater_take(struct stage *stage, struct event *event)
{
	return encode(container_of(stage, struct writer, repeater), event);
}

/* What follows can be read without what came before. Every file begins with this. */
static struct error *begin_span(struct writer *writer)
{
	TRY(close_chunk(writer));
	event_encoder_restart(&writer->encoder);
	writer->chunks.restarts = true;
	writer->span_start_ns = writer->chunk_start_ns = writer->now_ns;
	writer->span_bytes = 0;
	live_state_drop_unused_text(&writer->live);
	TRY(live_state_repeat(&writer->live, writer->now_ns, &writer->repeater));
	chunk_writer_begin(&writer->chunks, LANE_EVENTS, RECORD_RESUME);
	chunk_writer_end(&writer->chunks, LANE_EVENTS);
	writer->repeated_bytes = writer->span_bytes + writer->chunks.size;
	return NULL;
}

static bool has_lasted(const struct writer *writer, uint64_t start_ns, uint64_t duration_ns)
{
	/* A start in the future came from a wrong time, and must not hold a chunk open. */
	return writer->now_ns < start_ns ? start_ns - writer->now_ns >= duration_ns
					 : writer->now_ns - start_ns >= duration_ns;
}

static bool span_is_over(const struct writer *writer, const struct event *event)
{
	if (interner_count(&writer->encoder.interner) >= SPAN_DEFINITIONS &&
	    writer->span_bytes > 2 * writer->repeated_bytes)
		return true;
	return !writer->chunks.size && event->type != EVENT_NAME && event->type != EVENT_END &&
	       has_lasted(writer, writer->span_start_ns, SPAN_NS) &&
	       writer->span_bytes >= SPAN_MIN_BYTES &&
	       writer->span_bytes >= SPAN_BYTES_PER_REPEATED_BYTE * writer->repeated_bytes;
}

/* The header goes out at once, so that an output that takes nothing fails before any work. */
static struct error *begin_file(struct writer *writer, const struct event *event)
{
	writer->has_header = true;
	writer->chunks.recording_id = hash_pair(event->time_ns, event->header.wall_time_ns);
	TRY_ALLOC(live_state_update(&writer->live, event));
	TRY(begin_span(writer));
	return close_chunk(writer);
}

static struct error *write_event(struct writer *writer, const struct event *event)
{
	if (event->type == EVENT_TICK || event->time_ns > writer->now_ns)
		writer->now_ns = event->time_ns;
	if (has_lasted(writer, writer->chunk_start_ns, CHUNK_NS))
		TRY(close_chunk(writer));
	if (event->type == EVENT_TICK || (event->type == EVENT_CODE && !writer->encoder.raw_stacks))
		return NULL;
	if (writer->has_header == (event->type == EVENT_HEADER))
		return error_new(EINVAL,
				 "cannot write to %s: a recording begins with its one header",
				 writer->chunks.output->name);
	if (event->type == EVENT_HEADER)
		return begin_file(writer, event);
	if (span_is_over(writer, event))
		TRY(begin_span(writer));
	if (!writer->chunks.size)
		writer->chunk_start_ns = writer->now_ns;
	TRY(encode(writer, event));
	TRY_ALLOC(event->type == EVENT_SAMPLE || live_state_update(&writer->live, event));
	return NULL;
}

static struct error *check_usable(const struct writer *writer)
{
	if (likely(!writer->failure))
		return NULL;
	return error_system(writer->failure, "cannot write to %s", writer->chunks.output->name);
}

static struct error *remember(struct writer *writer, struct error *error)
{
	if (error)
		writer->failure = error->code;
	return error;
}

static struct error *writer_take(struct stage *stage, struct event *event)
{
	struct writer *writer = container_of(stage, struct writer, stage);

	TRY(check_usable(writer));
	return remember(writer, write_event(writer, event));
}

static struct error *writer_finish(struct stage *stage)
{
	struct writer *writer = container_of(stage, struct writer, stage);

	TRY(check_usable(writer));
	return remember(writer, close_chunk(writer));
}

static struct error *writer_forget_frames(struct stage *stage)
{
	struct writer *writer = container_of(stage, struct writer, stage);

	TRY(check_usable(writer));
	interner_forget_frames(&writer->encoder.interner);
	return remember(writer, begin_span(writer));
}

static void writer_mark(struct stage *stage)
{
	live_state_mark_modules(&container_of(stage, struct writer, stage)->live);
}

struct error *recording_writer_end_file(struct stage *stage, uint64_t time_ns)
{
	struct writer *writer = container_of(stage, struct writer, stage);

	TRY(check_usable(writer));
	TRY(remember(writer,
		     write_event(writer, &(struct event){ EVENT_END, .time_ns = time_ns })));
	writer->now_ns = time_ns;
	return writer_finish(stage);
}

struct error *recording_writer_begin_file(struct stage *stage)
{
	struct writer *writer = container_of(stage, struct writer, stage);
	struct chunk_writer *chunks = &writer->chunks;

	chunk_writer_deinit(chunks);
	*chunks = (struct chunk_writer){
		.output = chunks->output,
		.has_raw_stacks = chunks->has_raw_stacks,
		.recording_id = hash_pair(writer->now_ns, chunks->recording_id),
	};
	live_state_start_at(&writer->live, writer->now_ns);
	TRY(writer_forget_frames(stage));
	return writer_finish(stage);
}

static void writer_free(struct stage *stage)
{
	struct writer *writer = container_of(stage, struct writer, stage);

	live_state_deinit(&writer->live);
	event_encoder_deinit(&writer->encoder);
	chunk_writer_deinit(&writer->chunks);
	free(writer);
}

struct stage *recording_writer_new(struct output *output, bool raw_stacks)
{
	struct writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->stage = (struct stage){ writer_take, writer_finish, writer_free,
					writer_forget_frames, writer_mark };
	writer->repeater.take = repeater_take;
	writer->chunks.output = output;
	writer->chunks.has_raw_stacks = raw_stacks;
	writer->encoder.interner.chunks = &writer->chunks;
	writer->encoder.raw_stacks = raw_stacks;
	return &writer->stage;
}
