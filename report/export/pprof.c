#include "report/export/pprof.h"

#include "core/text.h"
#include "report/export/gzip.h"
#include "report/export/pprof_types.h"
#include "report/export/protobuf.h"
#include "report/summary.h"
#include "report/waits.h"

/* The fields of profile.proto. Each message that has an id has it first. */
enum {
	FIELD_ID = 1,

	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_SAMPLE_TYPE,

	VALUE_TYPE = 1,
	VALUE_UNIT,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,

	LABEL_KEY = 1,
	LABEL_STRING,
	LABEL_NUMBER,

	MAPPING_START = 2,
	MAPPING_LIMIT,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED,

	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS,
	LOCATION_LINE,

	LINE_FUNCTION = 1,
	LINE_NUMBER,

	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE,
	FUNCTION_START_LINE,
};

/* Processes map a file at many addresses. The export maps each file once, this far apart. */
#define MODULE_SPACING_BITS 36

struct extent {
	const struct module *module;
	uint64_t start, limit;
	bool has_lines;
};

/*
 * A message's repeated fields may come in any order among the others, so each string, function and
 * location is written when it is first needed. Parca demands that the ids of each kind count from
 * 1 in that order. A function that runs out of memory marks @out.
 */
struct exporter {
	const struct profile *profile;
	struct gzip *gzip; /* NULL if the profile is only measured */
	struct buffer *out;
	size_t measured;
	struct functions functions;
	struct keys strings, function_ids, location_ids, mapping_ids;
	VECTOR(struct extent) extents;		     /* of the mappings, in order */
	VECTOR(const struct profile_event *) events; /* those with samples */
	struct buffer sample, numbers, location, part, text;
};

static void exporter_deinit(struct exporter *self)
{
	struct buffer *buffers[] = { &self->sample, &self->numbers, &self->location, &self->part,
				     &self->text };

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		buffer_deinit(buffers[i]);
	functions_deinit(&self->functions);
	keys_deinit(&self->strings);
	keys_deinit(&self->function_ids);
	keys_deinit(&self->location_ids);
	keys_deinit(&self->mapping_ids);
	vector_deinit(&self->extents);
	vector_deinit(&self->events);
}

/* Returns whether @key is new. */
static bool number_key(struct exporter *self, struct keys *keys, struct key key, uint32_t *number)
{
	size_t known = keys->index.count;

	*number = 0;
	self->out->failed |= !keys_number(keys, key, number);
	return keys->index.count > known;
}

static uint64_t string_index(struct exporter *self, const char *text)
{
	uint32_t index;

	text = catalog_string(self->profile->catalog, text ?: "");
	self->out->failed |= !text;
	if (!text)
		return 0;
	if (number_key(self, &self->strings, (struct key){ { (uintptr_t)text } }, &index)) {
		text_escape(&self->text, text);
		protobuf_nest(self->out, PROFILE_STRING, &self->text);
	}
	return index;
}

static uint64_t function_id(struct exporter *self, const struct function *function)
{
	struct key key = { { (uintptr_t)function->name, (uintptr_t)function->file,
			     function->start_line } };
	const char *system_name = function->symbol ? function->symbol->name : NULL;
	uint32_t number;

	if (!number_key(self, &self->function_ids, key, &number))
		return number + 1;
	protobuf_number(&self->part, FIELD_ID, number + 1);
	protobuf_number(&self->part, FUNCTION_NAME, string_index(self, function->name));
	/* pprof takes a name that equals its system name as one to demangle and shorten. */
	if (system_name != function->name)
		protobuf_number(&self->part, FUNCTION_SYSTEM_NAME, string_index(self, system_name));
	protobuf_number(&self->part, FUNCTION_FILE, string_index(self, function->file));
	protobuf_number(&self->part, FUNCTION_START_LINE, function->start_line);
	protobuf_nest(self->out, PROFILE_FUNCTION, &self->part);
	return number + 1;
}

/* @source is a frame or a marker's word. Returns whether its location is new, and so was begun. */
static bool begin_location(struct exporter *self, const void *source, bool is_reversed,
			   uint64_t *id)
{
	struct key key = { { (uintptr_t)source, is_reversed } };
	uint32_t number;
	bool is_new = number_key(self, &self->location_ids, key, &number);

	*id = number + 1;
	if (is_new)
		protobuf_number(&self->location, FIELD_ID, *id);
	return is_new;
}

/* @numbers are those of functions, the outermost first. */
static void end_location(struct exporter *self, const uint32_t *numbers, uint32_t count,
			 bool is_reversed)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t number = numbers[is_reversed ? i : count - 1 - i];
		const struct function *function = &self->functions.all.items[number];
		uint64_t id = function_id(self, function);

		protobuf_number(&self->part, LINE_FUNCTION, id);
		protobuf_number(&self->part, LINE_NUMBER, function->line);
		protobuf_nest(&self->location, LOCATION_LINE, &self->part);
	}
	protobuf_nest(self->out, PROFILE_LOCATION, &self->location);
}

/* Returns NULL without memory. */
static struct extent *extent_of(struct exporter *self, const struct module *module)
{
	uint32_t number;

	if (number_key(self, &self->mapping_ids, (struct key){ { module->id } }, &number))
		self->out->failed |= !vector_push(&self->extents, (struct extent){ module });
	return self->out->failed ? NULL : &self->extents.items[number];
}

static bool place_frame(struct exporter *self, const struct frame *frame)
{
	uint64_t id, address = frame_code_offset(frame), start = address;
	struct extent *extent = extent_of(self, frame->module);

	if (!extent)
		return false;
	id = extent - self->extents.items + 1;
	if (frame->kind == FRAME_USER) {
		start = id << MODULE_SPACING_BITS;
		address += start;
	}
	extent->start = extent->limit ? MIN(extent->start, start) : start;
	extent->limit = MAX(extent->limit, MAX(address + 1, address));
	extent->has_lines |= frame->line_count > 0;
	protobuf_number(&self->location, LOCATION_MAPPING, id);
	protobuf_number(&self->location, LOCATION_ADDRESS, address);
	return true;
}

static uint64_t frame_location(struct exporter *self, const struct frame *frame, bool is_waker)
{
	bool is_reversed = is_waker && frame->line_count > 1;
	const uint32_t *numbers;
	uint32_t count;
	uint64_t id;

	if (!begin_location(self, frame, is_reversed, &id))
		return id;
	numbers = functions_of_frame(&self->functions, frame, &count);
	if (numbers && place_frame(self, frame))
		end_location(self, numbers, count, is_reversed);
	else
		self->out->failed = true;
	return id;
}

static uint64_t marker_location(struct exporter *self, const char *word)
{
	uint32_t number;
	uint64_t id;

	if (!begin_location(self, word, false, &id))
		return id;
	if (functions_marker(&self->functions, word, &number))
		end_location(self, &number, 1, false);
	else
		self->out->failed = true;
	return id;
}

static bool has_waker(const struct profile *profile, uint32_t chain)
{
	while (chain != CHAIN_EMPTY && !wait_frame_precedes_waker(profile_frame_of(profile, chain)))
		chain = chains_node(&profile->chains, chain)->parent;
	return chain != CHAIN_EMPTY;
}

static void add_locations(struct exporter *self, const struct profile_stack *stack)
{
	const struct profile *profile = self->profile;
	enum stack_end end = profile_context_of(profile, stack)->end;
	bool is_waker = has_waker(profile, stack->chain);

	if (stack->chain == CHAIN_EMPTY)
		buffer_varint(&self->numbers, marker_location(self, FUNCTIONS_NO_FRAMES));
	for (uint32_t chain = stack->chain; chain != CHAIN_EMPTY;
	     chain = chains_node(&profile->chains, chain)->parent) {
		const struct frame *frame = profile_frame_of(profile, chain);

		buffer_varint(&self->numbers, frame_location(self, frame, is_waker));
		is_waker &= !wait_frame_precedes_waker(frame);
	}
	if (!stack_end_is_whole(end))
		buffer_varint(&self->numbers, marker_location(self, stack_end_name(end)));
	protobuf_nest(&self->sample, SAMPLE_LOCATIONS, &self->numbers);
}

static void add_label(struct exporter *self, const char *key, const char *text, uint64_t number)
{
	if (!text && !number)
		return;
	protobuf_number(&self->part, LABEL_KEY, string_index(self, key));
	protobuf_number(&self->part, LABEL_STRING, string_index(self, text));
	protobuf_number(&self->part, LABEL_NUMBER, number);
	protobuf_nest(&self->sample, SAMPLE_LABEL, &self->part);
}

static void add_sample(struct exporter *self, const struct profile_stack *stack)
{
	const struct profile_context *context = profile_context_of(self->profile, stack);

	add_locations(self, stack);
	vector_for_each(event, &self->events) {
		bool is_own = *event == profile_event_of(self->profile, stack);

		buffer_varint(&self->numbers, is_own ? stack->cost.samples : 0);
		buffer_varint(&self->numbers, is_own ? stack->cost.weight : 0);
	}
	protobuf_nest(&self->sample, SAMPLE_VALUES, &self->numbers);
	add_label(self, "thread", context->comm, 0);
	add_label(self, "cgroup", context->cgroup, 0);
	add_label(self, "pid", NULL, context->pid);
	add_label(self, "tid", NULL, context->tid);
	protobuf_nest(self->out, PROFILE_SAMPLE, &self->sample);
}

static void add_mapping(struct exporter *self, const struct extent *extent)
{
	const struct module *module = extent->module;
	struct buffer *mapping = &self->part;
	char build_id[BUILD_ID_TEXT_SIZE];

	protobuf_number(mapping, FIELD_ID, extent - self->extents.items + 1);
	protobuf_number(mapping, MAPPING_START, extent->start);
	protobuf_number(mapping, MAPPING_LIMIT, extent->limit);
	protobuf_number(mapping, MAPPING_FILE, string_index(self, module->path));
	protobuf_number(mapping, MAPPING_BUILD_ID,
			string_index(self, build_id_text(&module->build_id, build_id)));
	protobuf_number(mapping, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(mapping, MAPPING_HAS_FILES, extent->has_lines);
	protobuf_number(mapping, MAPPING_HAS_LINES, extent->has_lines);
	protobuf_number(mapping, MAPPING_HAS_INLINED, extent->has_lines);
	protobuf_nest(self->out, PROFILE_MAPPING, mapping);
}

/* pprof takes the first mapping as the program: here, that at the root of the costliest stack. */
static void put_program_first(struct exporter *self)
{
	const struct profile *profile = self->profile;
	const struct profile_stack *costliest = profile->stacks.items;
	const struct module *program = NULL;

	vector_for_each(stack, &profile->stacks)
		costliest = stack->cost.weight > costliest->cost.weight ? stack : costliest;
	for (uint32_t chain = profile->stacks.count ? costliest->chain : CHAIN_EMPTY; chain;
	     chain = chains_node(&profile->chains, chain)->parent)
		program = profile_frame_of(profile, chain)->module;
	if (program)
		extent_of(self, program);
}

static void add_value_type(struct exporter *self, unsigned field, const char *type,
			   enum trigger_unit unit)
{
	protobuf_number(&self->part, VALUE_TYPE, string_index(self, type));
	protobuf_number(&self->part, VALUE_UNIT, string_index(self, unit_styles[unit].pprof));
	protobuf_nest(self->out, field, &self->part);
}

/* Collectors know a CPU profile by the names that Go gives to its values: "samples" and "cpu". */
static void add_types(struct exporter *self)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	bool has_cpu_time = false;

	vector_for_each(each, &self->events) {
		const struct profile_event *event = *each;
		bool is_first = each == self->events.items;
		size_t length;

		name.size = 0;
		if (!has_cpu_time && pprof_type_is_cpu_time(event)) {
			buffer_text(&name, "cpu");
			has_cpu_time = true;
		} else {
			pprof_type_add_name(&name, event);
		}
		length = name.size;
		buffer_text(&name, "_samples");
		add_value_type(self, PROFILE_SAMPLE_TYPE,
			       is_first ? "samples" : buffer_string(&name), UNIT_EVENTS);
		name.size = length;
		add_value_type(self, PROFILE_SAMPLE_TYPE, buffer_string(&name), event->unit);
		if (!is_first)
			continue;
		add_value_type(self, PROFILE_PERIOD_TYPE, buffer_string(&name), event->unit);
		protobuf_number(self->out, PROFILE_DEFAULT_SAMPLE_TYPE,
				string_index(self, buffer_string(&name)));
	}
	self->out->failed |= name.failed;
}

static void add_head(struct exporter *self, const struct summary *summary)
{
	struct cost first = self->events.items[0]->cost;

	string_index(self, "");
	add_types(self);
	protobuf_number(self->out, PROFILE_PERIOD, first.weight / MAX(first.samples, 1));
	protobuf_number(self->out, PROFILE_TIME, summary->header.wall_time_ns);
	protobuf_number(self->out, PROFILE_DURATION, summary_duration_ns(summary));
}

static void add_comments(struct exporter *self, const struct view *view)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	char *rest, *line;

	summary_explain(view->summary, &text);
	buffer_text(&text, view->comment ?: "");
	buffer_string(&text);
	self->out->failed |= text.failed;
	for (rest = text.failed ? NULL : (char *)text.bytes; (line = strsep(&rest, "\n"));)
		protobuf_number(self->out, PROFILE_COMMENT, string_index(self, line));
}

/*
 * A profile without samples still says what it would have measured; so does a heap without leaks.
 */
static bool list_events(struct exporter *self)
{
	static const struct profile_event idle = { "cpu", UNIT_NANOSECONDS };
	const struct profile *profile = self->profile;

	vector_for_each(event, &profile->events) {
		bool is_empty_heap =
			event->kind == TRIGGER_LIVE_BLOCKS && self->events.count &&
			self->events.items[self->events.count - 1]->kind == TRIGGER_ALLOCATIONS;

		if ((event->cost.samples || is_empty_heap) && !vector_push(&self->events, event))
			return false;
	}
	return self->events.count ||
	       vector_push(&self->events, profile->events.count ? profile->events.items : &idle);
}

static struct error *spill(struct exporter *self)
{
	if (self->gzip)
		return gzip_spill(self->gzip);
	TRY_ALLOC(!self->out->failed);
	self->measured += self->out->size;
	self->out->size = 0;
	return NULL;
}

static struct error *add_profile(struct exporter *self, const struct view *view)
{
	self->profile = view->profile;
	self->functions = (struct functions){ view->profile->catalog, FUNCTIONS_BY_LINE,
					      view->options->no_inline };
	TRY_ALLOC(list_events(self));
	add_head(self, summary_of(view->summary));
	add_comments(self, view);
	put_program_first(self);
	vector_for_each(stack, &self->profile->stacks) {
		add_sample(self, stack);
		TRY(spill(self));
	}
	vector_for_each(extent, &self->extents)
		add_mapping(self, extent);
	return spill(self);
}

struct error *pprof_measure(const struct view *view, size_t *size)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	CLEANUP(exporter_deinit) struct exporter self = { .out = &bytes };

	TRY(add_profile(&self, view));
	*size = self.measured;
	return NULL;
}

struct error *pprof_write(const struct view *view, struct output *output)
{
	CLEANUP(gzip_deinit) struct gzip gzip = { 0 };
	CLEANUP(exporter_deinit) struct exporter self = { .gzip = &gzip, .out = &gzip.pending };

	TRY(gzip_init(&gzip, output));
	TRY(add_profile(&self, view));
	return gzip_finish(&gzip);
}
