/*
 * formats/ turns events into bytes and back. Each reader gives a file's events to a stage, and each
 * writer is a sink. They parse through core/cursor.h, and never look at a process or an ELF file.
 *
 * This header is for dwprof's own format, which docs/format.md defines. A recording is a series of
 * zstd frames, called chunks, that hold records. A record either defines a string, module, thread,
 * frame or call chain, or is an event that refers to those by number. Now and then the numbering
 * restarts, and the writer repeats the current threads and mappings. The part between two restarts
 * is a span, and can be read even if all before it is damaged.
 *
 *   writing:  writer.c -> event_encoder -> interner (definitions) -> chunk_writer
 *   reading:  reader.c -> chunk_reader -> event_decoder -> dictionary (definitions)
 *
 * The other formats are perf.data (perf_data/reader.h and writer.h), the text of `perf script`
 * (script.h writes it), and that text or folded stacks as input (text.h). perf_record.h and
 * perf_sample.h decode the kernel's records, for perf.data and for the live sampler alike.
 *
 * Start reading at recording/writer.c, with docs/format.md at hand.
 */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "core/stream.h"

#define RECORDING_VERSION 1

/* How many bytes recording_has_magic() needs. */
#define RECORDING_MAGIC_SIZE 16

bool recording_has_magic(struct cursor start);

/*
 * A sink that writes to @output, which must outlive it. Every sample must have a stack. A chunk is
 * on its way to the disk within a second of its first event, as long as ticks keep coming; to
 * finish the stage sends it at once. With @raw_stacks it keeps snapshots, and the code that is in
 * no file.
 */
struct stage *recording_writer_new(struct output *output, bool raw_stacks);

/* Completes the writer's file. Its output may then be given another descriptor... */
MUST_CHECK struct error *recording_writer_end_file(struct stage *writer, uint64_t time_ns);

/* ...on which this begins a recording that takes up from there, and can be read alone. */
MUST_CHECK struct error *recording_writer_begin_file(struct stage *writer);

/*
 * Gives the recording's events to @stage, without finishing it. A file that is cut short or damaged
 * gives its intact chunks, and a note that says how much was read.
 */
MUST_CHECK struct error *recording_read(struct input *input, struct catalog *catalog,
					struct stage *stage, struct notes *notes);

/* Puts just the recording's frames and their final names into @catalog, for a second pass. */
MUST_CHECK struct error *recording_read_names(struct input *input, struct catalog *catalog);
