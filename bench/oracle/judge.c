#include "bench/oracle/judge.h"

#include <inttypes.h>

#include "modules/symtab.h"
#include "report/json.h"
#include "runtimes/runtime.h"
#include "sampler/targets/proc.h"

#define CUT_BYTES_PER_STEP 32 /* on average */

static const char *const verdict_names[VERDICT_COUNT] = { "whole", "short", "wrong" };
static const char *const cut_names[CUT_COUNT] = { "harmless", "truncated", "wrong" };

static size_t read_code(struct code_source *source, uint64_t address, void *to, size_t size)
{
	return tracee_read(container_of(source, struct judge, source)->tracee, address, to, size);
}

struct error *judge_init(struct judge *judge, struct tracee *tracee)
{
	struct contestant *with = &judge->contestants[0], *without = &judge->contestants[1];

	judge->tracee = tracee;
	judge->source.read = read_code;
	judge->store = store_new(&(struct search_paths){ 0 });
	judge->space = space_new(&judge->last_tag);
	with->name = "with_cfi";
	with->unwinder =
		unwinder_new(&judge->catalog, judge->store, &judge->source, runtime_extensions());
	without->name = "cfi_hidden";
	without->unwinder =
		unwinder_new(&judge->catalog, judge->store, &judge->source, runtime_extensions());
	TRY_ALLOC(judge->store && judge->space && with->unwinder && without->unwinder);
	unwinder_hide_cfi(without->unwinder);
	return NULL;
}

static struct error *add_mapping(struct judge *judge, const struct event *event)
{
	OWNED(image_release) struct image *image = NULL;
	struct mapping mapping = {
		.start = event->mapping.start,
		.end = event->mapping.end,
		.file_offset = event->mapping.file_offset,
		.kind = event->mapping.kind,
		.module = catalog_module(&judge->catalog, event->mapping.path, NULL),
	};

	TRY_ALLOC(mapping.module);
	/* Stacks end at a mapping that cannot be opened, and so it shows in the counts. */
	if (mapping.kind == FRAME_USER)
		error_free(store_open_mapped(judge->store, event, &image));
	mapping.image = image;
	return space_map(&judge->space, &mapping);
}

static struct error *read_mappings(struct judge *judge)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	TRY(proc_describe(judge->tracee->pid, 0, &batch));
	vector_for_each(entry, &batch.entries) {
		if (entry->event->type == EVENT_MAPPING)
			TRY(add_mapping(judge, entry->event));
	}
	return NULL;
}

static struct error *note_function(const struct judge *judge, struct shadow *shadow)
{
	const struct mapping *mapping = space_find(judge->space, shadow->program_counter);
	const struct symtab_function *function = NULL;
	uint64_t address = 0;

	if (mapping && mapping->image &&
	    image_address_of(mapping->image, mapping_frame_offset(mapping, shadow->program_counter),
			     &address))
		TRY(symtab_find(mapping->image, address, &function));
	if (function && function->start == address)
		shadow_note_function(shadow, function->name);
	return NULL;
}

static struct error *walk(const struct judge *judge, const struct contestant *contestant,
			  const struct snapshot *snapshot, struct unwound *unwound)
{
	return unwinder_walk(contestant->unwinder, judge->space, snapshot, STACK_DEFAULT_MAX_DEPTH,
			     unwound);
}

static struct error *score(struct judge *judge, struct contestant *contestant,
			   const struct shadow *shadow)
{
	bool is_escaping = shadow_is_escaping(shadow);
	const struct frame *last_true;
	struct unwound unwound;
	enum verdict verdict;
	struct map *faults;
	uint64_t count;

	TRY(walk(judge, contestant, &judge->tracee->snapshot, &unwound));
	verdict = verdict_on(&unwound, shadow, &last_true);
	contestant->counts[is_escaping][verdict]++;
	if (verdict == VERDICT_WHOLE || (is_escaping && verdict == VERDICT_SHORT))
		return NULL;
	faults = &contestant->faults[verdict];
	count = map_get_number(faults, last_true->id);
	if (judge->log && !count) {
		fprintf(judge->log, "%s: %s\n", contestant->name, verdict_names[verdict]);
		verdict_log(&unwound, shadow, judge->log);
	}
	TRY_ALLOC(map_set_number(faults, last_true->id, count + 1));
	return NULL;
}

static enum cut classify_cut(const struct unwound *cut, const struct stack *uncut,
			     const struct shadow *shadow)
{
	const struct frame *last_true;

	if (verdict_on(cut, shadow, &last_true) == VERDICT_WRONG)
		return CUT_WRONG;
	if (cut->stack.depth == uncut->depth && cut->stack.end == uncut->end)
		return CUT_HARMLESS;
	return cut->stack.end == STACK_TRUNCATED ? CUT_TRUNCATED : CUT_WRONG;
}

/* Unwinds every shorter copy of the stack, with @live_bytes as its true size or as 0. */
static struct error *score_cuts(struct judge *judge, struct contestant *contestant,
				const struct shadow *shadow, uint32_t live_bytes)
{
	struct snapshot snapshot = judge->tracee->snapshot;
	struct unwound uncut, unwound;
	bool is_logged = !judge->log;

	snapshot.live_bytes = live_bytes;
	TRY(walk(judge, contestant, &snapshot, &uncut));
	while (snapshot.ranges[0].size--) {
		enum cut cut;

		TRY(walk(judge, contestant, &snapshot, &unwound));
		cut = classify_cut(&unwound, &uncut.stack, shadow);
		contestant->cuts[cut]++;
		if (cut != CUT_WRONG || is_logged)
			continue;
		fprintf(judge->log, "%s: %s, cut to %" PRIu32 " of %" PRIu32 " bytes\n",
			contestant->name, stack_end_name(unwound.stack.end),
			snapshot.ranges[0].size, live_bytes);
		verdict_log(&unwound, shadow, judge->log);
		is_logged = true;
	}
	return NULL;
}

/* The cost of cutting grows with the stack, so its chance falls with that. */
static bool picks_for_cuts(struct judge *judge)
{
	const struct snapshot *snapshot = &judge->tracee->snapshot;

	return judge->makes_cuts && snapshot->range_count == 1 && snapshot->live_bytes &&
	       rand_r(&judge->seed) % snapshot->live_bytes < CUT_BYTES_PER_STEP;
}

struct error *judge_stop(struct judge *judge)
{
	struct shadow *shadow = &judge->tracee->stopped->shadow;
	bool is_cut = picks_for_cuts(judge);

	if (!space_find(judge->space, shadow->program_counter))
		TRY(read_mappings(judge));
	TRY(note_function(judge, shadow));
	for (size_t i = 0; i < ARRAY_SIZE(judge->contestants); i++) {
		struct contestant *contestant = &judge->contestants[i];

		TRY(score(judge, contestant, shadow));
		if (!is_cut)
			continue;
		TRY(score_cuts(judge, contestant, shadow, judge->tracee->snapshot.live_bytes));
		TRY(score_cuts(judge, contestant, shadow, 0));
	}
	return NULL;
}

static void print_counts(const char *name, const char *const *names, const uint64_t *counts,
			 int count, FILE *file)
{
	fprintf(file, "    \"%s\": {", name);
	for (int i = 0; i < count; i++)
		fprintf(file, "%s\"%s\": %" PRIu64, i ? ", " : "", names[i], counts[i]);
	fputs("},\n", file);
}

static void print_module(const struct module *module, FILE *file)
{
	CLEANUP(buffer_deinit) struct buffer path = { 0 };

	json_string(&path, module->path);
	fprintf(file, "\"module\": %.*s", (int)path.size, (const char *)path.bytes);
}

static void print_faults(const struct judge *judge, const struct contestant *contestant, FILE *file)
{
	const char *separator = "";

	fputs("    \"faults\": [", file);
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		map_for_each(slot, &contestant->faults[verdict]) {
			const struct frame *frame = judge->catalog.frames.items[slot->key];

			fprintf(file, "%s\n      {\"verdict\": \"%s\", \"steps\": %" PRIu64 ", ",
				separator, verdict_names[verdict], slot->number);
			print_module(frame->module, file);
			fprintf(file, ", \"offset\": \"%#" PRIx64 "\", \"is_return\": %s}",
				frame->offset, frame->is_return ? "true" : "false");
			separator = ",";
		}
	}
	fputs("]\n", file);
}

void judge_print(const struct judge *judge, FILE *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(judge->contestants); i++) {
		const struct contestant *contestant = &judge->contestants[i];

		fprintf(file, "%s\n  \"%s\": {\n", i ? "," : "{", contestant->name);
		print_counts("ordinary", verdict_names, contestant->counts[false], VERDICT_COUNT,
			     file);
		print_counts("escaping", verdict_names, contestant->counts[true], VERDICT_COUNT,
			     file);
		print_counts("cuts", cut_names, contestant->cuts, CUT_COUNT, file);
		print_faults(judge, contestant, file);
		fputs("  }", file);
	}
	fputs("\n}\n", file);
}

void judge_deinit(struct judge *judge)
{
	for (size_t i = 0; i < ARRAY_SIZE(judge->contestants); i++) {
		struct contestant *contestant = &judge->contestants[i];

		if (contestant->unwinder)
			unwinder_free(contestant->unwinder);
		for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
			map_deinit(&contestant->faults[verdict]);
	}
	if (judge->space)
		space_release(judge->space);
	if (judge->store)
		store_free(judge->store);
	catalog_deinit(&judge->catalog);
}
