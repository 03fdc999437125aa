/* Makes recordings of seeded events, and describes events as lines of text to compare. */
#pragma once

#include "formats/recording.h"
#include "tests/support/unit.h"

#define START_NS (1000 * NS_PER_S)

/* A sink that keeps one line for each event, and the notes. */
struct transcript {
	struct stage stage;
	struct notes notes;
	struct buffer lines, note_text;
	bool omits_raw; /* what only a recording with raw stacks keeps */
};

void transcript_init(struct transcript *transcript);
void transcript_deinit(struct transcript *transcript);

/* How many lines begin with @prefix. */
size_t transcript_count(struct transcript *transcript, const char *prefix);

/* A recording in the making, in a file in memory. */
struct take {
	struct catalog catalog;
	struct output output;
	struct stage *writer;
	struct transcript given;
	uint64_t random;
	uint64_t time_ns;
	uint32_t trigger_count;
	struct buffer file; /* after take_finish() */
};

/* Gives the writer a header and the trigger 0. */
void take_start(struct take *take, bool raw_stacks, uint64_t seed);
void take_give(struct take *take, struct event event);
struct frame *take_frame(struct take *take, uint64_t offset, const char *name);
void take_sample(struct take *take, struct frame *const *frames, uint32_t depth);

/* Gives @count events of all kinds, about @step_ns apart. */
void take_random_events(struct take *take, size_t count, uint64_t step_ns);

/* Gives enough samples, over enough time, that the next event comes after a restart. */
void take_fill_span(struct take *take);
void take_finish(struct take *take);
void take_deinit(struct take *take);

/* A descriptor of a file that holds @bytes. */
int file_of(const void *bytes, size_t size);

/* Reads @bytes as a recording into @transcript, which this initialises. */
MUST_CHECK struct error *read_bytes(const void *bytes, size_t size, struct transcript *transcript);

/* Where chunk @index begins, by zstd's own account; the size if there are no more. */
size_t chunk_position(const struct buffer *file, size_t index);
