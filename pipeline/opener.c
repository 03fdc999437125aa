#include "pipeline/opener.h"

#include <errno.h>

static struct error *open_mapping(struct store *store, struct event *event, struct notes *notes)
{
	struct mapping_event *mapping = &event->mapping;
	OWNED(error_free) struct error *error = store_open_mapped(store, event, &mapping->image);

	if (!error)
		mapping->build_id = mapping->image->build_id;
	else if (error->code == ENOEXEC) /* a JIT may keep its code in a memfd or a file */
		mapping->kind = FRAME_JIT;
	else if (error->code == ENOMEM)
		return TAKE(error);
	else if (error->code == EMFILE)
		notes_add(notes, "%s", error->message);
	return NULL;
}

struct error *opener_open(struct store *store, struct batch *batch, struct notes *notes)
{
	vector_for_each(entry, &batch->entries) {
		if (entry->event->type == EVENT_MAPPING && entry->event->mapping.kind == FRAME_USER)
			TRY(open_mapping(store, entry->event, notes));
	}
	return NULL;
}

void opener_release(struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		if (entry->event->type == EVENT_MAPPING)
			image_release(TAKE(entry->event->mapping.image));
	}
}
