#include "bench/oracle/judge.h"

#include <inttypes.h>

#include "modules/symtab.h"
#include "report/json.h"
#include "sampler/proc.h"

static const char *const verdict_names[] = { "whole", "short", "wrong" };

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
	with->unwinder = unwinder_new(&judge->catalog, judge->store, &judge->source);
	without->name = "cfi_hidden";
	without->unwinder = unwinder_new(&judge->catalog, judge->store, &judge->source);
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

/* How many frames are true, from the leaf on. */
static uint32_t count_true_frames(const struct unwound *unwound, const struct shadow *shadow)
{
	uint32_t depth = 1;

	while (depth < unwound->stack.depth && depth <= shadow->callers.count &&
	       unwound->positions[depth].address ==
		       shadow->callers.items[shadow->callers.count - depth].address)
		depth++;
	return depth;
}

static enum verdict verdict_on(const struct stack *stack, uint32_t true_frames,
			       const struct shadow *shadow)
{
	size_t true_depth = shadow->callers.count + 1;

	if (shadow->is_partial && true_frames == true_depth)
		return stack->end == STACK_ROOT ? VERDICT_WHOLE : VERDICT_SHORT;
	if (true_frames < stack->depth)
		return VERDICT_WRONG;
	if (stack->end != STACK_ROOT)
		return VERDICT_SHORT;
	return stack->depth == true_depth ? VERDICT_WHOLE : VERDICT_WRONG;
}

static void log_stacks(const struct unwound *unwound, const struct shadow *shadow, FILE *log)
{
	static const char *const methods[FRAME_METHOD_COUNT] = { "registers", "CFI",
								 "frame pointer", "analysis" };
	size_t true_depth = shadow->callers.count + 1;

	for (size_t i = 0; i < MAX(unwound->stack.depth, true_depth); i++) {
		uint64_t truth = shadow->program_counter;
		const struct frame *frame;

		if (i > 0)
			truth = i < true_depth ? shadow->callers.items[true_depth - 1 - i].address
					       : 0;
		fprintf(log, "  true %12" PRIx64, truth);
		if (i < unwound->stack.depth) {
			frame = unwound->stack.frames[i];
			fprintf(log, "  found %12" PRIx64 " by %s, at %s+%#" PRIx64,
				unwound->positions[i].address, methods[frame->method],
				frame->module->path, frame->offset);
		}
		fputc('\n', log);
	}
}

static struct error *score(struct judge *judge, struct contestant *contestant,
			   const struct shadow *shadow)
{
	bool is_escaping = shadow_is_escaping(shadow);
	struct unwound unwound;
	uint32_t true_frames, id;
	enum verdict verdict;
	struct map *faults;

	TRY(unwinder_walk(contestant->unwinder, judge->space, &judge->tracee->snapshot,
			  STACK_DEFAULT_MAX_DEPTH, &unwound));
	true_frames = count_true_frames(&unwound, shadow);
	verdict = verdict_on(&unwound.stack, true_frames, shadow);
	contestant->counts[is_escaping][verdict]++;
	if (verdict == VERDICT_WHOLE || (is_escaping && verdict == VERDICT_SHORT))
		return NULL;
	faults = &contestant->faults[verdict];
	id = unwound.stack
		     .frames[(verdict == VERDICT_WRONG ? true_frames : unwound.stack.depth) - 1]
		     ->id;
	if (judge->log && !map_get_number(faults, id)) {
		fprintf(judge->log, "%s: %s\n", contestant->name, verdict_names[verdict]);
		log_stacks(&unwound, shadow, judge->log);
	}
	TRY_ALLOC(map_set_number(faults, id, map_get_number(faults, id) + 1));
	return NULL;
}

struct error *judge_stop(struct judge *judge)
{
	struct shadow *shadow = &judge->tracee->stopped->shadow;

	if (!space_find(judge->space, shadow->program_counter))
		TRY(read_mappings(judge));
	TRY(note_function(judge, shadow));
	for (size_t i = 0; i < ARRAY_SIZE(judge->contestants); i++)
		TRY(score(judge, &judge->contestants[i], shadow));
	return NULL;
}

static void print_counts(const char *name, const uint64_t *counts, FILE *file)
{
	fprintf(file, "    \"%s\": {", name);
	for (int i = 0; i < VERDICT_COUNT; i++)
		fprintf(file, "%s\"%s\": %" PRIu64, i ? ", " : "", verdict_names[i], counts[i]);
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
		print_counts("ordinary", contestant->counts[false], file);
		print_counts("escaping", contestant->counts[true], file);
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
