/*
 * A file is a header, the triggers, the records, and the features. A pipe cannot go back to its
 * header, so there the triggers and the features are records too, and come first.
 */
#include "formats/perf_data/writer.h"

#include <errno.h>
#include <inttypes.h>

#include "core/map.h"
#include "formats/perf_data/description.h"

/* A reader sorts the records of two rounds at a time, so an event may be this late. */
#define ROUND_NS NS_PER_S

#define FEATURE_COUNT (PERF_FEATURE_CLOCK_DATA + 1)

struct perf_writer {
	struct stage stage;
	struct output *output;
	struct perf_writer_options options;
	struct perf_description description;
	struct perf_file_header header;
	size_t triggers_written;
	bool has_begun;
	bool has_kernel_map;
	uint64_t round_end_ns;
	struct map comms; /* by thread id: a hash of the name that a reader has for it */
	uint64_t frames_left_out;
};

static uint64_t position(const struct perf_writer *writer)
{
	return writer->output->written + writer->output->pending.size;
}

/* The table of a file: each trigger's id, and then its attributes and where that id is. */
static void add_trigger_table(struct perf_writer *writer)
{
	size_t count = writer->description.triggers.count;
	struct buffer *to = &writer->output->pending;
	struct perf_file_section ids = { position(writer), sizeof(uint64_t) };

	for (uint32_t id = 0; id < count; id++)
		buffer_u64(to, perf_encode_id(id));
	writer->header.attrs.offset = position(writer);
	vector_for_each(trigger, &writer->description.triggers) {
		buffer_add(to, &trigger->attr, trigger->attr.size);
		buffer_add(to, &ids, sizeof(ids));
		ids.offset += ids.size;
		writer->header.attr_size = trigger->attr.size + sizeof(ids);
	}
	writer->header.attrs.size = position(writer) - writer->header.attrs.offset;
	writer->triggers_written = count;
}

static void add_trigger_records(struct perf_writer *writer, uint32_t id)
{
	const struct described_trigger *trigger = &writer->description.triggers.items[id];
	struct buffer *to = &writer->output->pending;
	size_t start = perf_encode_begin(to, PERF_USER_ATTR, 0);

	buffer_add(to, &trigger->attr, trigger->attr.size);
	buffer_u64(to, perf_encode_id(id));
	perf_encode_end(to, start);

	start = perf_encode_begin(to, PERF_USER_EVENT_UPDATE, 0);
	buffer_u64(to, PERF_EVENT_UPDATE_NAME);
	buffer_u64(to, perf_encode_id(id));
	perf_encode_text(to, trigger->name, sizeof(uint64_t));
	perf_encode_end(to, start);
}

static void add_feature_record(struct buffer *to, enum perf_feature feature,
			       const struct buffer *contents)
{
	size_t start, padded = align_up(contents->size, sizeof(uint64_t));

	/* Tracing data can be too large for a record, so it follows one that gives its size. */
	if (feature == PERF_FEATURE_TRACING_DATA) {
		start = perf_encode_begin(to, PERF_USER_TRACING_DATA, 0);
		buffer_u32(to, padded);
		perf_encode_end(to, start);
		buffer_add(to, contents->bytes, contents->size);
		buffer_repeat(to, 0, padded - contents->size);
	} else if (padded + 2 * sizeof(uint64_t) <= PERF_RECORD_MAX_SIZE) {
		start = perf_encode_begin(to, PERF_USER_FEATURE, 0);
		buffer_u64(to, feature);
		buffer_add(to, contents->bytes, contents->size);
		perf_encode_end(to, start);
	}
}

static struct error *describe_to_pipe(struct perf_writer *writer)
{
	CLEANUP(buffer_deinit) struct buffer contents = { 0 };

	while (writer->triggers_written < writer->description.triggers.count)
		add_trigger_records(writer, writer->triggers_written++);
	for (enum perf_feature feature = 0; feature < FEATURE_COUNT; feature++) {
		contents.size = 0;
		perf_description_encode(&writer->description, feature, &contents);
		/* Build ids come with the mappings, and the last sample is yet to come. */
		if (contents.size && feature != PERF_FEATURE_BUILD_ID &&
		    feature != PERF_FEATURE_SAMPLE_TIME)
			add_feature_record(&writer->output->pending, feature, &contents);
	}
	TRY_ALLOC(!contents.failed);
	return NULL;
}

/* Writes what must come before the next record. */
static struct error *catch_up(struct perf_writer *writer)
{
	struct perf_file_header *header = &writer->header;
	bool is_pipe = writer->options.is_pipe;

	if (!writer->description.triggers.count)
		return error_new(EINVAL, "cannot write %s: perf.data needs at least one event",
				 writer->output->name);
	if (!writer->has_begun) {
		writer->has_begun = true;
		memcpy(header->magic, PERF_DATA_MAGIC, sizeof(header->magic));
		header->size = is_pipe ? PERF_PIPE_HEADER_SIZE : sizeof(*header);
		buffer_add(&writer->output->pending, header, header->size);
		if (!is_pipe)
			add_trigger_table(writer);
		header->data.offset = position(writer);
	}
	if (is_pipe && writer->triggers_written < writer->description.triggers.count)
		return describe_to_pipe(writer);
	return NULL;
}

static void add_event(struct perf_writer *writer, const struct event *event)
{
	perf_encode_event(&writer->output->pending, &writer->description.triggers.items[0].attr,
			  event);
}

static uint64_t hash_comm(const char *comm)
{
	return hash_bytes(comm, strlen(comm)) | 1;
}

/* Our samples carry their thread's name, but perf needs a record of each change of name. */
static struct error *name_thread(struct perf_writer *writer, const struct event *sample)
{
	struct event comm = { .type = EVENT_COMM,
			      .pid = sample->pid,
			      .tid = sample->tid,
			      .time_ns = sample->time_ns,
			      .comm = sample->sample.comm };
	uint64_t hash = hash_comm(comm.comm);

	if (map_get_number(&writer->comms, comm.tid) == hash)
		return NULL;
	add_event(writer, &comm);
	TRY_ALLOC(map_set_number(&writer->comms, comm.tid, hash));
	return NULL;
}

/* For a recording that does not say where its kernel was. A reader then assumes its own. */
static void map_some_kernel(struct perf_writer *writer)
{
	const struct module kernel = { .path = MODULE_KERNEL };

	add_event(writer, &(struct event){ .type = EVENT_MAPPING,
					   .pid = UINT32_MAX,
					   .mapping = { .start = KERNEL_HALF,
							.end = UINT64_MAX,
							.path = MODULE_KERNEL,
							.kind = FRAME_KERNEL,
							.module = &kernel } });
	writer->has_kernel_map = true;
}

static struct error *add_sample(struct perf_writer *writer, const struct event *event)
{
	const struct sample *sample = &event->sample;
	struct buffer *to = &writer->output->pending;

	if (sample->trigger >= writer->description.triggers.count)
		return error_new(EINVAL, "a sample is of event %u, which was never described",
				 sample->trigger);
	if (!sample->space)
		return error_new(EINVAL, "perf.data cannot be made from text, which does not say "
					 "where modules were mapped; convert the recording itself");
	if (!writer->has_kernel_map && sample->stack.depth &&
	    sample->stack.frames[0]->kind == FRAME_KERNEL)
		map_some_kernel(writer);
	TRY(name_thread(writer, event));
	writer->frames_left_out += perf_encode_sample(
		to, &writer->description.triggers.items[sample->trigger].attr, event);
	if (event->time_ns >= writer->round_end_ns) {
		writer->round_end_ns = event->time_ns + ROUND_NS;
		perf_encode_end(to, perf_encode_begin(to, PERF_USER_FINISHED_ROUND, 0));
	}
	return NULL;
}

static struct error *add_change(struct perf_writer *writer, const struct event *event)
{
	if (event->type == EVENT_COMM || event->type == EVENT_EXEC)
		TRY_ALLOC(map_set_number(&writer->comms, event->tid, hash_comm(event->comm)));
	else if (event->type == EVENT_FORK)
		map_remove(&writer->comms, event->tid);
	if (event->type == EVENT_MAPPING && event->mapping.kind == FRAME_KERNEL) {
		writer->has_kernel_map = true;
		if (writer->options.is_pipe)
			perf_encode_build_id(&writer->output->pending, &event->mapping);
	}
	add_event(writer, event);
	return NULL;
}

static struct error *writer_take(struct stage *stage, struct event *event)
{
	struct perf_writer *writer = container_of(stage, struct perf_writer, stage);

	TRY(perf_description_update(&writer->description, event));
	switch (event->type) {
	case EVENT_SAMPLE:
		TRY(catch_up(writer));
		TRY(add_sample(writer, event));
		break;
	case EVENT_EXIT:
		/* Samples follow an exit, and the newest perf would have dropped their mappings. */
		map_remove(&writer->comms, event->tid);
		return NULL;
	case EVENT_MAPPING:
	case EVENT_FORK:
	case EVENT_EXEC:
	case EVENT_COMM:
	case EVENT_SWITCH:
	case EVENT_LOSS:
		TRY(catch_up(writer));
		TRY(add_change(writer, event));
		break;
	default:
		break;
	}
	return output_spill(writer->output);
}

static struct error *add_features(struct perf_writer *writer)
{
	CLEANUP(buffer_deinit) struct buffer contents = { 0 };
	struct perf_file_section sections[FEATURE_COUNT];
	size_t count = 0;

	for (enum perf_feature feature = 0; feature < FEATURE_COUNT; feature++) {
		size_t start = contents.size;

		perf_description_encode(&writer->description, feature, &contents);
		if (contents.size == start)
			continue;
		sections[count++] = (struct perf_file_section){ start, contents.size - start };
		writer->header.features[0] |= BIT(feature);
	}
	TRY_ALLOC(!contents.failed);
	for (size_t i = 0; i < count; i++)
		sections[i].offset += position(writer) + count * sizeof(*sections);
	buffer_add(&writer->output->pending, sections, count * sizeof(*sections));
	buffer_add(&writer->output->pending, contents.bytes, contents.size);
	return NULL;
}

static struct error *complete_file(struct perf_writer *writer)
{
	struct perf_file_header *header = &writer->header;
	struct output *output = writer->output;

	header->data.size = position(writer) - header->data.offset;
	TRY(add_features(writer));
	if (writer->triggers_written < writer->description.triggers.count)
		add_trigger_table(writer);
	TRY(output_flush(output));
	errno = EIO;
	if (pwrite(output->fd, header, sizeof(*header), 0) != sizeof(*header))
		return error_system(errno, "cannot write to %s", output->name);
	return NULL;
}

static struct error *writer_finish(struct stage *stage)
{
	struct perf_writer *writer = container_of(stage, struct perf_writer, stage);
	struct buffer *to = &writer->output->pending;

	TRY(catch_up(writer));
	/* Also keeps the data from being empty, which would mean that the recorder was killed. */
	perf_encode_end(to, perf_encode_begin(to, PERF_USER_FINISHED_ROUND, 0));
	if (writer->frames_left_out)
		notes_add(writer->options.notes,
			  "left out %" PRIu64
			  " frames: perf.data has no place for interpreted ones, "
			  "or for more than about 8,180 in a stack",
			  writer->frames_left_out);
	return writer->options.is_pipe ? output_flush(writer->output) : complete_file(writer);
}

static void writer_free(struct stage *stage)
{
	struct perf_writer *writer = container_of(stage, struct perf_writer, stage);

	perf_description_deinit(&writer->description);
	map_deinit(&writer->comms);
	free(writer);
}

struct stage *perf_writer_new(struct output *output, const struct perf_writer_options *options)
{
	return STAGE_NEW(struct perf_writer, .stage = { writer_take, writer_finish, writer_free },
			 .output = output, .options = *options);
}
