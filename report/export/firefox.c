/*
 * The Firefox Profiler's "processed" format. Its loader upgrades an old version, so this stays at
 * one in which each thread has tables of its own.
 */
#include <inttypes.h>

#include "core/text.h"
#include "report/export/timeline.h"
#include "report/json.h"
#include "report/summary.h"
#include "report/view_format.h"

#define PROCESSED_VERSION 49
#define GECKO_VERSION 24
#define RESOURCE_IS_LIBRARY "1"

/* A frame's kind is its category. The viewer takes the grey one as its default. */
static const struct {
	const char *name, *colour;
} categories[FRAME_KIND_COUNT] = {
	[FRAME_USER] = { "User", "yellow" },	[FRAME_KERNEL] = { "Kernel", "orange" },
	[FRAME_JIT] = { "JIT", "green" },	[FRAME_INTERPRETED] = { "Interpreted", "purple" },
	[FRAME_UNMAPPED] = { "Other", "grey" },
};

/* Some of the profile's objects, numbered as one thread's tables have them. */
struct subset {
	VECTOR(uint32_t) members;
	struct map rows; /* from a member to its row plus one */
};

/*
 * Each of the tree's functions is a frame. The lines of a language's function are several frames,
 * and the first of them stands for the function. The strings are the functions' names, then the
 * modules', and then the files of those functions that have one.
 */
struct tables {
	const struct calltree *tree;
	struct subset nodes, frames, functions, modules, files;
	struct map first_frames; /* from a symbol's id to that frame plus one */
	struct output *output;
};

static bool subset_add(struct subset *subset, uint32_t member)
{
	return map_get_number(&subset->rows, member) ||
	       (vector_push(&subset->members, member) &&
		map_set_number(&subset->rows, member, subset->members.count));
}

/* -1 if it is no member. */
static int64_t subset_row(const struct subset *subset, uint32_t member)
{
	return (int64_t)map_get_number(&subset->rows, member) - 1;
}

static void tables_deinit(struct tables *tables)
{
	struct subset *subsets[] = { &tables->nodes, &tables->frames, &tables->functions,
				     &tables->modules, &tables->files };

	for (size_t i = 0; i < ARRAY_SIZE(subsets); i++) {
		vector_deinit(&subsets[i]->members);
		map_deinit(&subsets[i]->rows);
	}
	map_deinit(&tables->first_frames);
}

static uint32_t first_frame(const struct tables *tables, uint32_t frame)
{
	const struct function *function = &tables->tree->functions.all.items[frame];
	uint64_t first =
		function->file ? map_get_number(&tables->first_frames, function->symbol->id) : 0;

	return first ? first - 1 : frame;
}

static bool add_frame(struct tables *tables, uint32_t frame)
{
	const struct function *function = &tables->tree->functions.all.items[frame];
	uint32_t first = first_frame(tables, frame);

	if (function->file &&
	    !(map_set_number(&tables->first_frames, function->symbol->id, first + 1) &&
	      subset_add(&tables->files, first)))
		return false;
	return subset_add(&tables->frames, frame) && subset_add(&tables->functions, first) &&
	       (!function->module || subset_add(&tables->modules, function->module->id));
}

static bool gather(struct tables *tables, uint32_t node)
{
	const struct calltree *tree = tables->tree;
	uint32_t depth = 1;

	while ((node = calltree_next(tree, node, &depth)) && calltree_is_function(tree, node)) {
		if (!subset_add(&tables->nodes, node) ||
		    !add_frame(tables, calltree_at(tree, node)->item))
			return false;
	}
	return true;
}

static const struct function *function_at(const struct tables *tables, size_t row)
{
	return &tables->tree->functions.all.items[tables->functions.members.items[row]];
}

static const struct function *frame_at(const struct tables *tables, size_t row)
{
	return &tables->tree->functions.all.items[tables->frames.members.items[row]];
}

static const struct calltree_node *node_at(const struct tables *tables, size_t row)
{
	return calltree_at(tables->tree, tables->nodes.members.items[row]);
}

/* What a column holds in a row: a number, or -1 for its word for nothing. */
typedef int64_t cell_function(const struct tables *tables, size_t row);

static int64_t own_row(const struct tables *tables, size_t row)
{
	return (int64_t)row;
}

static int64_t frame_function(const struct tables *tables, size_t row)
{
	return subset_row(&tables->functions,
			  first_frame(tables, tables->frames.members.items[row]));
}

static int64_t frame_category(const struct tables *tables, size_t row)
{
	return frame_at(tables, row)->kind;
}

static int64_t frame_line(const struct tables *tables, size_t row)
{
	return (int64_t)frame_at(tables, row)->line ?: -1;
}

static int64_t function_file(const struct tables *tables, size_t row)
{
	int64_t file = subset_row(&tables->files, tables->functions.members.items[row]);
	size_t before = tables->functions.members.count + tables->modules.members.count;

	return file < 0 ? -1 : (int64_t)before + file;
}

static int64_t function_line(const struct tables *tables, size_t row)
{
	return (int64_t)function_at(tables, row)->start_line ?: -1;
}

static int64_t function_resource(const struct tables *tables, size_t row)
{
	const struct module *module = function_at(tables, row)->module;

	return module ? subset_row(&tables->modules, module->id) : -1;
}

static int64_t resource_library(const struct tables *tables, size_t row)
{
	return tables->modules.members.items[row];
}

static int64_t resource_name(const struct tables *tables, size_t row)
{
	return (int64_t)(tables->functions.members.count + row);
}

static int64_t stack_prefix(const struct tables *tables, size_t row)
{
	return subset_row(&tables->nodes, node_at(tables, row)->parent);
}

static int64_t stack_frame(const struct tables *tables, size_t row)
{
	return subset_row(&tables->frames, node_at(tables, row)->item);
}

static int64_t stack_category(const struct tables *tables, size_t row)
{
	return frame_category(tables, stack_frame(tables, row));
}

struct column {
	const char *name;
	cell_function *cell; /* NULL if no row has a number */
	const char *otherwise;
};

static const struct column function_columns[] = {
	{ "name", own_row },
	{ "isJS", NULL, "false" },
	{ "relevantForJS", NULL, "false" },
	{ "resource", function_resource, "-1" },
	{ "fileName", function_file, "null" },
	{ "lineNumber", function_line, "null" },
	{ "columnNumber", NULL, "null" },
	{ 0 },
};

static const struct column frame_columns[] = {
	{ "func", frame_function },
	{ "category", frame_category },
	{ "subcategory", NULL, "0" },
	{ "address", NULL, "-1" },
	{ "inlineDepth", NULL, "0" },
	{ "nativeSymbol", NULL, "null" },
	{ "innerWindowID", NULL, "0" },
	{ "implementation", NULL, "null" },
	{ "line", frame_line, "null" },
	{ "column", NULL, "null" },
	{ 0 },
};

static const struct column resource_columns[] = {
	{ "lib", resource_library },
	{ "name", resource_name },
	{ "host", NULL, "null" },
	{ "type", NULL, RESOURCE_IS_LIBRARY },
	{ 0 },
};

static const struct column stack_columns[] = {
	{ "prefix", stack_prefix, "null" },
	{ "frame", stack_frame },
	{ "category", stack_category },
	{ "subcategory", NULL, "0" },
	{ 0 },
};

static struct error *write_table(const struct tables *tables, const char *name,
				 const struct column *columns, const struct subset *rows)
{
	struct buffer *json = &tables->output->pending;

	buffer_printf(json, ",\n\"%s\":{\"length\":%zu", name, rows->members.count);
	for (const struct column *column = columns; column->name; column++) {
		buffer_printf(json, ",\"%s\":[", column->name);
		for (size_t row = 0; row < rows->members.count; row++) {
			int64_t number = column->cell ? column->cell(tables, row) : -1;

			json_separate(json, row);
			if (number < 0)
				buffer_text(json, column->otherwise);
			else
				buffer_decimal(json, number, 0, ' ');
		}
		buffer_u8(json, ']');
		TRY(output_spill(tables->output));
	}
	buffer_u8(json, '}');
	return NULL;
}

static void add_strings(const struct tables *tables, struct buffer *json)
{
	buffer_text(json, ",\n\"stringArray\":[");
	for (size_t row = 0; row < tables->functions.members.count; row++) {
		json_separate(json, row);
		json_string(json, function_at(tables, row)->name);
	}
	vector_for_each(id, &tables->modules.members) {
		buffer_u8(json, ',');
		json_string(
			json,
			text_basename(tables->tree->functions.catalog->modules.items[*id]->path));
	}
	vector_for_each(frame, &tables->files.members) {
		buffer_u8(json, ',');
		json_string(json, tables->tree->functions.all.items[*frame].file);
	}
	buffer_u8(json, ']');
}

static void add_milliseconds(struct buffer *json, uint64_t time_ns)
{
	buffer_decimal(json, time_ns / NS_PER_MS, 0, ' ');
	buffer_u8(json, '.');
	buffer_decimal(json, time_ns % NS_PER_MS, 6, '0');
}

struct weighing {
	enum trigger_unit unit;
	bool is_equal; /* every sample counts as 1 */
};

/* Equal samples of time are just counted, since the profile's interval then gives their weight. */
static struct weighing choose_weighing(const struct timeline *timeline, enum trigger_unit unit)
{
	bool is_equal = unit == UNIT_EVENTS || unit == UNIT_NANOSECONDS;

	vector_for_each(sample, &timeline->samples)
		is_equal &= sample->weight == timeline->samples.items->weight;
	return (struct weighing){ is_equal ? UNIT_EVENTS : unit, is_equal };
}

static void add_samples(const struct tables *tables, const struct timeline_thread *thread,
			struct weighing weighing, struct buffer *json)
{
	buffer_printf(json, ",\n\"samples\":{\"length\":%zu,\"weightType\":\"%s\",\"stack\":[",
		      thread->sample_count, unit_styles[weighing.unit].firefox);
	for (size_t i = 0; i < thread->sample_count; i++)
		json_item(json, i, subset_row(&tables->nodes, thread->samples[i].leaf));
	buffer_text(json, "],\"time\":[");
	for (size_t i = 0; i < thread->sample_count; i++) {
		json_separate(json, i);
		add_milliseconds(json, thread->samples[i].time_ns);
	}
	buffer_text(json, "],\"weight\":[");
	for (size_t i = 0; i < thread->sample_count; i++) {
		uint64_t weight = thread->samples[i].weight;

		json_separate(json, i);
		if (weighing.unit == UNIT_NANOSECONDS)
			add_milliseconds(json, weight);
		else
			buffer_decimal(json, weighing.is_equal ? 1 : weight, 0, ' ');
	}
	buffer_text(json, "]}");
}

static void add_thread_head(const struct profile_context *thread, const char *process_name,
			    struct buffer *json)
{
	buffer_text(json, "\n{\"name\":");
	json_string(json, thread->comm);
	buffer_text(json, ",\"processName\":");
	json_string(json, process_name);
	buffer_printf(json,
		      ",\"pid\":\"%" PRIu32 "\",\"tid\":%" PRIu32 ",\"isMainThread\":%s,"
		      "\"processType\":\"default\",\"processStartupTime\":0,"
		      "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		      "\"pausedRanges\":[],\"markers\":{\"length\":0,\"category\":[],\"data\":[],"
		      "\"endTime\":[],\"name\":[],\"phase\":[],\"startTime\":[]},"
		      "\"nativeSymbols\":{\"length\":0,\"address\":[],\"functionSize\":[],"
		      "\"libIndex\":[],\"name\":[]}",
		      thread->pid, thread->tid, thread->pid == thread->tid ? "true" : "false");
}

static struct error *write_thread_body(const struct timeline *timeline,
				       const struct timeline_thread *thread,
				       struct weighing weighing, struct output *output)
{
	CLEANUP(tables_deinit) struct tables tables = { &timeline->tree, .output = output };

	TRY_ALLOC(gather(&tables, thread->node));
	TRY(write_table(&tables, "funcTable", function_columns, &tables.functions));
	TRY(write_table(&tables, "frameTable", frame_columns, &tables.frames));
	TRY(write_table(&tables, "resourceTable", resource_columns, &tables.modules));
	TRY(write_table(&tables, "stackTable", stack_columns, &tables.nodes));
	add_strings(&tables, &output->pending);
	add_samples(&tables, thread, weighing, &output->pending);
	buffer_u8(&output->pending, '}');
	return output_spill(output);
}

static struct error *write_threads(const struct timeline *timeline, struct weighing weighing,
				   struct output *output)
{
	CLEANUP(map_deinit) struct map process_names = { 0 };

	vector_for_each(thread, &timeline->threads) {
		const struct profile_context *context = thread->context;

		if (context->tid == context->pid || !map_get(&process_names, context->pid))
			TRY_ALLOC(map_set(&process_names, context->pid, context->comm));
	}
	vector_for_each(thread, &timeline->threads) {
		json_separate(&output->pending, thread - timeline->threads.items);
		add_thread_head(thread->context, map_get(&process_names, thread->context->pid),
				&output->pending);
		TRY(write_thread_body(timeline, thread, weighing, output));
	}
	return NULL;
}

static void add_meta(const struct view *view, uint64_t interval_ns, struct buffer *json)
{
	buffer_printf(
		json,
		"{\"meta\":{\"version\":%d,\"preprocessedProfileVersion\":%d,\"processType\":0,"
		"\"stackwalk\":1,\"symbolicated\":true,\"usesOnlyOneStackType\":true,"
		"\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],"
		"\"importedFrom\":\"dwprof\",\"product\":",
		GECKO_VERSION, PROCESSED_VERSION);
	json_string(json, view->title);
	buffer_text(json, ",\"startTime\":");
	add_milliseconds(json, summary_of(view->summary)->header.wall_time_ns);
	buffer_text(json, ",\"interval\":");
	add_milliseconds(json, interval_ns);
	buffer_text(json, ",\"categories\":[");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json_separate(json, i);
		buffer_printf(json,
			      "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			      categories[i].name, categories[i].colour);
	}
	buffer_text(json, "]}");
}

static void add_libraries(const struct catalog *catalog, struct buffer *json)
{
	static const char *const name_keys[] = { "name", "debugName" };
	static const char *const path_keys[] = { "path", "debugPath" };
	char build_id[BUILD_ID_TEXT_SIZE];

	buffer_text(json, ",\n\"libs\":[");
	vector_for_each(module, &catalog->modules) {
		json_separate(json, (*module)->id);
		buffer_text(json, "{\"arch\":null,\"breakpadId\":\"\"");
		for (size_t i = 0; i < ARRAY_SIZE(name_keys); i++) {
			buffer_printf(json, ",\"%s\":", name_keys[i]);
			json_string(json, text_basename((*module)->path));
			buffer_printf(json, ",\"%s\":", path_keys[i]);
			json_string(json, (*module)->path);
		}
		buffer_printf(json, ",\"codeId\":\"%s\"}",
			      build_id_text(&(*module)->build_id, build_id));
	}
	buffer_u8(json, ']');
}

struct error *firefox_write(const struct view *view, struct output *output)
{
	CLEANUP(timeline_deinit) struct timeline timeline = { 0 };
	const struct profile_event *event = view_only_event(view);
	struct weighing weighing;

	TRY(timeline_build(&timeline, view, event));
	weighing = choose_weighing(&timeline, event->unit);
	add_meta(view,
		 event->unit == UNIT_NANOSECONDS && weighing.is_equal
			 ? event->cost.weight / event->cost.samples
			 : NS_PER_MS,
		 &output->pending);
	add_libraries(view->profile->catalog, &output->pending);
	buffer_text(&output->pending, ",\n\"threads\":[");
	TRY(write_threads(&timeline, weighing, output));
	buffer_text(&output->pending, "]}\n");
	return NULL;
}
