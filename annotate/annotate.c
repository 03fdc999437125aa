#include "annotate/annotate.h"

#include <inttypes.h>

#include "annotate/section.h"
#include "core/text.h"
#include "modules/store.h"
#include "symbols/demangle.h"

static void add_share(struct buffer *text, struct cost cost, const struct profile_event *event)
{
	buffer_printf(text, "%" PRIu64 " (%.2f%%)", cost.samples, cost_percent(cost, event->cost));
}

static void write_head(struct annotation *annotation, const struct profile_event *event)
{
	CLEANUP(buffer_deinit) struct buffer signature = { 0 };
	const struct function *function = annotation->function;
	const struct symbol *symbol = function->symbol;
	struct buffer *text = &annotation->document->text;
	bool has_signature =
		symbol->demangled && demangle_with_parameters(&signature, symbol->name);

	buffer_text(text, "# ");
	text_escape(text, has_signature ? buffer_string(&signature) : function->name);
	buffer_text(text, function->inlined ? ", inlined in " : " in ");
	text_escape(text, function->module->path);
	document_end_heading(annotation->document);
	buffer_text(text, "# Samples of ");
	text_escape(text, event->name);
	buffer_text(text, ": ");
	add_share(text, annotation->locations.all.total, event);
	buffer_text(text, " with callees, ");
	add_share(text, annotation->locations.all.self, event);
	buffer_text(text, " self");
	document_end_line(annotation->document, 0);
}

static void annotation_deinit(struct annotation *annotation)
{
	locations_deinit(&annotation->locations);
	image_release(annotation->image);
}

struct error *annotate_function(const struct annotate_options *options,
				const struct profile *profile, const struct profile_event *event,
				const struct function *function, struct document *document)
{
	OWNED(store_free) struct store *store = NULL;
	CLEANUP(annotation_deinit)
	struct annotation annotation = { options, function, .document = document };

	TRY(locations_count(&annotation.locations, profile, event, function->symbol,
			    options->no_inline));
	if (!annotation.locations.all.total.samples)
		return NULL;
	store = store_new(&(struct search_paths){ .symfs = options->symfs });
	TRY_ALLOC(store);
	if (function->kind == FRAME_USER)
		TRY(store_find(store, function->module, &annotation.image));
	if (document->lines.count)
		document_end_line(document, 0);
	write_head(&annotation, event);
	if (options->ranks_lines)
		TRY(section_write_hottest_lines(&annotation));
	section_write_source(&annotation);
	if (!options->no_instructions)
		TRY(section_write_instructions(&annotation));
	TRY_ALLOC(!document->text.failed);
	return NULL;
}
