/*
 * The name stage sees to each frame and symbol once. The catalog lists them in the order of their
 * making, so the new ones are those past a count.
 */
#include "pipeline/pipeline.h"
#include "symbols/demangle.h"
#include "symbols/namer.h"

struct name_stage {
	struct stage stage;
	struct namer namer;
	bool demangles;
	size_t frames_seen;
	size_t symbols_seen;
	struct buffer text;
};

static struct error *demangle_symbol(struct name_stage *names, struct symbol *symbol)
{
	names->text.size = 0;
	if (!symbol->name || !demangle(&names->text, symbol->name))
		return NULL;
	symbol->demangled = catalog_string(names->namer.catalog, buffer_string(&names->text));
	TRY_ALLOC(symbol->demangled && !names->text.failed);
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct name_stage *names = container_of(stage, struct name_stage, stage);
	const struct catalog *catalog = names->namer.catalog;

	while (names->frames_seen < catalog->frames.count) {
		struct frame *frame = catalog->frames.items[names->frames_seen++];

		if (!frame->symbol)
			TRY(namer_name(&names->namer, frame));
	}
	while (names->demangles && names->symbols_seen < catalog->symbols.count)
		TRY(demangle_symbol(names, catalog->symbols.items[names->symbols_seen++]));
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct name_stage *names = container_of(stage, struct name_stage, stage);

	namer_deinit(&names->namer);
	buffer_deinit(&names->text);
	free(names);
}

struct stage *name_stage_new(const struct pipeline *pipeline)
{
	struct name_stage *names = malloc(sizeof(*names));

	if (!names)
		return NULL;
	*names = (struct name_stage){
		.stage = { .take = take, .free = free_stage },
		.namer = { .catalog = pipeline->catalog,
			   .store = pipeline->store,
			   .kallsyms_path = pipeline->options.kallsyms_path,
			   .notes = pipeline->options.search.notes },
		.demangles = pipeline->options.demangle,
	};
	return &names->stage;
}
