#include "formats/perf_data/reader.h"

#include <errno.h>
#include <inttypes.h>

#include "formats/perf_data/container.h"
#include "formats/perf_data/order.h"
#include "formats/perf_data/translator.h"

#define HEADER_SIZE sizeof(struct perf_event_header)

/* How far one ring's records are taken to be out of order, when an interrupt came between. */
#define RING_DISORDER_NS NS_PER_MS

/* The files of a folder are read in turn, this many records at a time. */
#define RECORDS_PER_TURN 16

struct perf_reader {
	const char *name;
	struct notes *notes;
	struct perf_metadata *metadata;
	struct perf_container container;
	struct perf_order order;
	struct perf_translator translator;
	struct buffer pieces; /* of a record that simpleperf split */

	bool has_begun;
	uint64_t first_ns, last_ns; /* of the records that were read; 0 while none had a time */
	uint64_t round_ns;	    /* the latest time when the last round finished */
	uint64_t forced_ns;	    /* the latest time that was given out for lack of room */
	uint64_t late_count;	    /* of records that came after that, and belong before it */
	uint64_t trace_bytes;	    /* of hardware traces */
};

bool perf_data_has_magic(struct cursor start)
{
	return cursor_accept_text(&start, PERF_DATA_MAGIC) ||
	       cursor_accept_text(&start, PERF_DATA_SWAPPED_MAGIC) ||
	       cursor_accept_text(&start, PERF_DATA_OLD_MAGIC);
}

static struct error *about_file(const struct perf_reader *reader, struct error *error)
{
	return error ? error_wrap(error, "cannot read %s", reader->name) : NULL;
}

/* Called as late as possible: a pipe describes its events among the kernel's first records. */
static struct error *begin(struct perf_reader *reader)
{
	if (likely(reader->has_begun))
		return NULL;
	reader->has_begun = true;
	return perf_translator_begin(&reader->translator, reader->first_ns);
}

static struct error *release_one(struct perf_reader *reader, uint64_t *time_ns)
{
	struct cursor record;

	TRY(begin(reader));
	TRY(perf_order_take(&reader->order, &record, time_ns));
	return perf_translator_take(&reader->translator, record);
}

static struct error *release_until(struct perf_reader *reader, uint64_t limit_ns)
{
	uint64_t time_ns;

	while (perf_order_has_due(&reader->order, limit_ns))
		TRY(release_one(reader, &time_ns));
	return NULL;
}

static struct error *enqueue(struct perf_reader *reader, const struct perf_source *source,
			     const struct perf_raw_record *record, uint64_t *latest_ns)
{
	const struct perf_container *container = &reader->container;
	uint64_t time_ns = perf_attrs_time_of(&reader->metadata->attrs, record->bytes);

	/*
	 * simpleperf has sorted its records, and unwound its samples in that order. Those that it
	 * makes up have no time, or that at which a method was compiled, which may be days earlier.
	 */
	if (reader->metadata->is_simpleperf) {
		if (record->type == PERF_RECORD_SAMPLE && !reader->first_ns)
			reader->first_ns = time_ns;
		time_ns = 0;
	}
	if (time_ns && time_ns < (reader->first_ns ?: PERF_WAIT_SUMS_TIME_NS))
		reader->first_ns = time_ns;
	reader->last_ns = MAX(reader->last_ns, time_ns);
	reader->late_count += time_ns && time_ns < reader->forced_ns;
	*latest_ns = MAX(*latest_ns, time_ns);
	TRY(perf_order_add(&reader->order, source, record, time_ns));
	if (!time_ns && record->type == PERF_RECORD_SAMPLE)
		return release_until(reader, 0);
	while (perf_order_is_full(&reader->order, &container->blocks, container->sources.count))
		TRY(release_one(reader, &reader->forced_ns));
	return NULL;
}

/* In a round perf empties every ring, so nothing to come is older than the round before. */
static struct error *finish_round(struct perf_reader *reader)
{
	uint64_t limit_ns = reader->round_ns;

	reader->round_ns = reader->last_ns;
	return limit_ns && reader->container.sources.count == 1 ? release_until(reader, limit_ns)
								: NULL;
}

static struct error *take_description(struct perf_reader *reader, struct cursor record)
{
	struct perf_omissions *omissions = &reader->translator.omissions;
	bool is_known;

	TRY(about_file(reader, perf_metadata_take_record(reader->metadata, record, &is_known)));
	if (!is_known) {
		omissions->unknown++;
		omissions->unknown_type = cursor_u32(&record);
	}
	return NULL;
}

static struct error *take_tracing_data(struct perf_reader *reader, struct perf_source *source,
				       uint32_t size)
{
	CLEANUP(buffer_deinit) struct buffer data = { 0 };

	TRY(perf_source_take_trailer(source, size, size <= PERF_MAX_PART_SIZE ? &data : NULL));
	return perf_metadata_take_feature(reader->metadata, PERF_FEATURE_TRACING_DATA,
					  cursor_over(data.bytes, data.size));
}

static struct error *take_user_record(struct perf_reader *reader, struct perf_source *source,
				      const struct perf_raw_record *record)
{
	struct cursor body = record->bytes;
	struct buffer *pieces = &reader->pieces;
	uint64_t size;

	cursor_skip(&body, HEADER_SIZE);
	switch (record->type) {
	case PERF_USER_FINISHED_ROUND:
		return finish_round(reader);
	case PERF_USER_TRACING_DATA:
		if (cursor_left(&body) > sizeof(uint64_t))
			break;
		return take_tracing_data(reader, source, cursor_u32(&body));
	case PERF_USER_AUXTRACE:
		size = cursor_u64(&body);
		reader->trace_bytes += size;
		return perf_source_take_trailer(source, size, NULL);
	case SIMPLEPERF_SPLIT:
		if (pieces->size < PERF_MAX_PART_SIZE)
			buffer_add(pieces, body.bytes + HEADER_SIZE, cursor_left(&body));
		TRY_ALLOC(!pieces->failed);
		return NULL;
	case SIMPLEPERF_SPLIT_END:
		body = cursor_over(pieces->bytes, pieces->size);
		pieces->size = 0;
		return take_description(reader, body);
	default:
		break;
	}
	return take_description(reader, record->bytes);
}

/* Raises @latest_ns to the latest time that was read, and to UINT64_MAX at the source's end. */
static struct error *read_turn(struct perf_reader *reader, struct perf_source *source,
			       uint64_t *latest_ns)
{
	for (unsigned i = 0; i < RECORDS_PER_TURN; i++) {
		struct perf_raw_record record;

		TRY(perf_source_next(source, &record));
		if (!record.block) {
			*latest_ns = UINT64_MAX;
			break;
		}
		if (record.type < PERF_USER_ATTR)
			TRY(enqueue(reader, source, &record, latest_ns));
		else
			TRY(take_user_record(reader, source, &record));
	}
	return NULL;
}

static struct error *read_to_end(struct perf_reader *reader, struct perf_source *source)
{
	uint64_t latest_ns = 0;

	while (latest_ns != UINT64_MAX)
		TRY(read_turn(reader, source, &latest_ns));
	return NULL;
}

/*
 * The first file is read to its end. The rings' files are merged, by reading the one furthest
 * behind.
 */
static struct error *read_sources(struct perf_reader *reader)
{
	struct perf_source *sources = reader->container.sources.items;
	size_t count = reader->container.sources.count;
	OWNED(free) uint64_t *latest_ns = calloc(count, sizeof(*latest_ns));

	TRY_ALLOC(latest_ns);
	if (reader->container.first_mappings.end)
		TRY(read_to_end(reader, &reader->container.first_mappings));
	TRY(read_to_end(reader, &sources[0]));
	latest_ns[0] = UINT64_MAX;
	for (;;) {
		size_t laggard = 0;

		for (size_t i = 1; i < count; i++)
			laggard = latest_ns[i] < latest_ns[laggard] ? i : laggard;
		if (!laggard)
			return release_until(reader, UINT64_MAX);
		if (latest_ns[laggard] > RING_DISORDER_NS)
			TRY(release_until(reader, latest_ns[laggard] - RING_DISORDER_NS));
		TRY(read_turn(reader, &sources[laggard], &latest_ns[laggard]));
	}
}

/* Returns true if the file had no flaw. */
static bool tell_flaws(const struct perf_reader *reader)
{
	uint64_t count = reader->translator.sample_count;

	if (reader->container.flaw) {
		notes_add(reader->notes, "%s %s: %" PRIu64 " whole samples were read", reader->name,
			  reader->container.flaw, count);
		return false;
	}
	vector_for_each(source, &reader->container.sources) {
		if (!source->flaw)
			continue;
		notes_add(reader->notes,
			  "%s %s: %" PRIu64 " whole samples were read, up to byte %" PRIu64,
			  source->name, source->flaw, count, source->position);
		return false;
	}
	return true;
}

static void tell_count(const struct perf_reader *reader, uint64_t count, const char *what)
{
	if (count)
		notes_add(reader->notes, "%s has %" PRIu64 " %s", reader->name, count, what);
}

static void tell_omissions(const struct perf_reader *reader)
{
	const struct perf_omissions *omissions = &reader->translator.omissions;

	tell_count(reader, omissions->damaged, "damaged records, which were left out");
	tell_count(reader, omissions->without_event,
		   "samples of events that it does not describe, which were left out");
	tell_count(reader, reader->translator.deferred.unjoined_count,
		   "samples without user frames: their deferred call chains were lost, or had not "
		   "come when the recording ended");
	tell_count(reader, simpleperf_waits_unended(&reader->translator.simpleperf_waits),
		   "waits without an end, which were left out: their threads did not run again "
		   "while it was recorded");
	tell_count(reader, reader->trace_bytes,
		   "bytes of hardware trace, which were left out: perf inject --itrace makes "
		   "samples of them");
	tell_count(reader, reader->late_count,
		   "records too far out of order to be sorted, so some frames may be wrong: "
		   "record to a file, without -z or with a smaller -m");
	if (omissions->unknown)
		notes_add(reader->notes,
			  "%s has %" PRIu64 " records of types that dwprof does not know, such as "
			  "%u. They were left out, and may hold samples",
			  reader->name, omissions->unknown, omissions->unknown_type);
	if (reader->metadata->header.arch != ARCH_UNKNOWN)
		return;
	vector_for_each(attr, &reader->metadata->attrs.list) {
		if (attr->attr.sample_type & PERF_SAMPLE_STACK_USER) {
			notes_add(reader->notes,
				  "%s is from an architecture whose stacks dwprof cannot unwind: "
				  "record with --call-graph fp",
				  reader->name);
			break;
		}
	}
}

static void reader_deinit(struct perf_reader *reader)
{
	perf_translator_deinit(&reader->translator);
	perf_order_deinit(&reader->order);
	perf_container_deinit(&reader->container);
	buffer_deinit(&reader->pieces);
}

struct error *perf_data_read(struct input *input, const char *folder,
			     struct perf_metadata *metadata, struct stage *stage,
			     struct notes *notes)
{
	CLEANUP(reader_deinit)
	struct perf_reader reader = { .name = input->name,
				      .notes = notes,
				      .metadata = metadata,
				      .translator = { .metadata = metadata, .stage = stage } };

	TRY(about_file(&reader, perf_container_open(&reader.container, input, folder, metadata)));
	TRY(read_sources(&reader));
	if (!metadata->attrs.list.count)
		return about_file(&reader,
				  error_new(EINVAL, "it ends before it describes an event"));
	if (reader.trace_bytes && !reader.translator.sample_count)
		return about_file(&reader,
				  error_new(ENOTSUP,
					    "it holds a hardware trace and no samples: make "
					    "samples of it with perf inject --itrace"));
	TRY(begin(&reader));
	TRY(perf_deferred_end(&reader.translator.deferred));
	tell_omissions(&reader);
	return perf_translator_end(&reader.translator, tell_flaws(&reader));
}
