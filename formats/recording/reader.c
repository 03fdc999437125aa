/* Reads a recording: skips damaged chunks and repeated state, and reports what was lost. */
#include <errno.h>
#include <inttypes.h>

#include "formats/recording.h"
#include "formats/recording/event_decoder.h"

struct damage {
	uint64_t place_count;
	uint64_t skipped_bytes;
	/* Of the first place. */
	uint64_t position;
	const char *problem;
	bool is_cut; /* all that is wrong is that the last chunk is incomplete */
};

struct recording_reader {
	struct chunk_reader chunks;
	struct event_decoder decoder;
	struct stage *stage; /* NULL if only names are wanted */
	uint32_t version;

	uint32_t recording_id;
	uint64_t next_sequence; /* 0 before the first chunk */
	bool is_lost;		/* nothing can be decoded before the next restart */
	bool is_repeating;	/* the records repeat the live state after a restart */
	bool needs_state;	/* the stage has missed events, so it needs that state */
	struct damage damage;

	/* What the stage has been given. */
	bool has_header, has_end;
	uint32_t trigger_count;
	uint64_t sample_count;
	uint64_t start_ns, latest_ns;
};

static void lose_track(struct recording_reader *reader, const struct chunk *chunk,
		       const char *problem)
{
	struct damage *damage = &reader->damage;

	if (!damage->place_count) {
		damage->position = chunk->position;
		damage->problem = problem;
	}
	damage->is_cut = !damage->place_count && chunk->status == CHUNK_CUT;
	damage->place_count += !reader->is_lost;
	reader->is_lost = reader->needs_state = true;
}

static bool is_needed(struct recording_reader *reader, const struct event *event)
{
	switch (event->type) {
	case EVENT_HEADER:
		return !reader->has_header;
	case EVENT_TRIGGER:
		return event->trigger.id == reader->trigger_count;
	case EVENT_NAME:
		return true;
	default:
		return !reader->is_repeating || reader->needs_state;
	}
}

static struct error *deliver(struct recording_reader *reader, struct event *event)
{
	if (event->type == EVENT_HEADER) {
		event->header.format = "dwprof";
		event->header.format_version = reader->version;
		reader->has_header = true;
		reader->start_ns = event->time_ns;
	}
	/* A name that came with a definition has no time of its own. */
	if (event->type == EVENT_NAME && !event->time_ns)
		event->time_ns = reader->latest_ns;
	reader->latest_ns = MAX(reader->latest_ns, event->time_ns);
	reader->trigger_count += event->type == EVENT_TRIGGER;
	reader->sample_count += event->type == EVENT_SAMPLE;
	reader->has_end |= event->type == EVENT_END;
	return reader->stage ? stage_take(reader->stage, event) : NULL;
}

static struct error *take_record(struct recording_reader *reader, uint64_t type,
				 struct cursor *body)
{
	struct event event;
	bool has_event;

	if (type == RECORD_RESUME) {
		reader->is_repeating = reader->needs_state = false;
		return NULL;
	}
	if (!reader->stage && (type == RECORD_SAMPLE || type == RECORD_CHAIN))
		return NULL;
	TRY(event_decoder_take(&reader->decoder, type, body, &event, &has_event));
	if (body->failed || !has_event)
		return NULL;
	if (!reader->has_header && event.type != EVENT_HEADER) {
		body->failed = true;
		return NULL;
	}
	return is_needed(reader, &event) ? deliver(reader, &event) : NULL;
}

/* Returns the body. No record has the type 0. */
static struct cursor next_record(struct cursor *records, uint64_t *type)
{
	*type = cursor_varint(records);
	records->failed |= !*type;
	return cursor_slice(records, chunk_reader_number(records, RECORD_MAX_SIZE));
}

/* Reads the record that opens a chunk, and finds out whether the others can be decoded. */
static void open_chunk(struct recording_reader *reader, struct chunk *chunk)
{
	uint64_t type;
	struct cursor body = next_record(&chunk->records, &type);
	uint32_t id = cursor_u32(&body);
	uint64_t sequence = cursor_varint(&body);
	bool restarts = cursor_varint(&body) & CHUNK_RESTARTS;

	if (body.failed || type != RECORD_CHUNK ||
	    (reader->next_sequence && id != reader->recording_id)) {
		lose_track(reader, chunk, "a chunk is not of this recording");
		return;
	}
	if (sequence < reader->next_sequence) {
		lose_track(reader, chunk, "a chunk is out of order");
		return;
	}
	if (sequence > reader->next_sequence || (!sequence && !restarts))
		lose_track(reader, chunk, "a chunk is missing");
	reader->recording_id = id;
	reader->next_sequence = sequence + 1;
	if (restarts) {
		event_decoder_restart(&reader->decoder);
		reader->is_lost = false;
		reader->is_repeating = true;
	}
}

static struct error *take_chunk(struct recording_reader *reader, struct chunk *chunk)
{
	if (chunk->status == CHUNK_INTACT)
		open_chunk(reader, chunk);
	else
		lose_track(reader, chunk, chunk->problem);
	while (!reader->is_lost && cursor_left(&chunk->records)) {
		uint64_t type;
		struct cursor body = next_record(&chunk->records, &type);

		if (!body.failed)
			TRY(take_record(reader, type, &body));
		if (body.failed)
			lose_track(reader, chunk, "a record is malformed or past a limit");
	}
	if (reader->is_lost)
		reader->damage.skipped_bytes += reader->chunks.input->position - chunk->position;
	return NULL;
}

static struct error *refuse(const struct recording_reader *reader)
{
	const struct damage *damage = &reader->damage;
	const char *name = reader->chunks.input->name;

	if (!damage->place_count || damage->is_cut)
		return error_new(EINVAL, "%s is cut short before the end of its first chunk", name);
	return error_new(EINVAL,
			 "%s is damaged at byte %" PRIu64 " (%s), and none of it can be read", name,
			 damage->position, damage->problem);
}

static void note_losses(const struct recording_reader *reader, struct notes *notes)
{
	const struct damage *damage = &reader->damage;
	const struct input *input = reader->chunks.input;
	double seconds = (double)(reader->latest_ns - reader->start_ns) / NS_PER_S;

	if (damage->place_count && !damage->is_cut)
		notes_add(notes,
			  "%s is damaged at byte %" PRIu64 " (%s)%s: skipped %" PRIu64
			  " of %" PRIu64 " bytes, and read %" PRIu64 " samples",
			  input->name, damage->position, damage->problem,
			  damage->place_count > 1 ? " and further on" : "", damage->skipped_bytes,
			  input->position, reader->sample_count);
	else if (damage->is_cut || !reader->has_end)
		notes_add(notes,
			  "%s is cut short, or still being written: read %" PRIu64
			  " samples from its first %.1f s, up to byte %" PRIu64 " of %" PRIu64,
			  input->name, reader->sample_count, seconds,
			  input->position - damage->skipped_bytes, input->position);
}

static void reader_deinit(struct recording_reader *reader)
{
	event_decoder_deinit(&reader->decoder);
	chunk_reader_deinit(&reader->chunks);
}

struct error *recording_read(struct input *input, struct catalog *catalog, struct stage *stage,
			     struct notes *notes)
{
	CLEANUP(reader_deinit)
	struct recording_reader reader = {
		.chunks.input = input,
		.decoder.dictionary = { .catalog = catalog, .replaces_names = !stage },
		.stage = stage,
		.needs_state = true,
	};
	struct chunk chunk;

	TRY(chunk_reader_start(&reader.chunks, &reader.version));
	for (;;) {
		TRY(chunk_reader_next(&reader.chunks, &chunk));
		if (chunk.status == CHUNK_NONE || chunk.status == CHUNK_OTHER_RECORDING)
			break;
		TRY(take_chunk(&reader, &chunk));
	}
	if (!reader.has_header)
		return refuse(&reader);
	note_losses(&reader, notes);
	if (chunk.status == CHUNK_OTHER_RECORDING)
		notes_add(notes,
			  "%s holds another recording from byte %" PRIu64
			  " on, which was not read; keep each in a file of its own",
			  input->name, chunk.position);
	return NULL;
}

struct error *recording_read_names(struct input *input, struct catalog *catalog)
{
	return recording_read(input, catalog, NULL, NULL);
}
