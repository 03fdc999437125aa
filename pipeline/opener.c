#include "pipeline/opener.h"

#include <errno.h>

#define MAX_ANCESTORS 4

struct error *opener_open_mapping(struct store *store, struct event *event, struct notes *notes)
{
	struct mapping_event *mapping = &event->mapping;
	OWNED(error_free) struct error *error = NULL;

	if (mapping->kind != FRAME_USER)
		return NULL;
	error = store_open_mapped(store, event, &mapping->image);
	if (mapping->image)
		mapping->build_id = mapping->image->build_id;
	if (!error)
		return NULL;
	if (error->code == ENOEXEC) /* a JIT may keep its code in a memfd or a file */
		mapping->kind = FRAME_JIT;
	else if (error->code == ENOMEM)
		return TAKE(error);
	else if (error->code == EMFILE && store_first_shortage(store))
		notes_add(notes,
			  "stacks will end at %s and perhaps at other files: raise ulimit -n",
			  mapping->path);
	return NULL;
}

/* Whatever is found must have the inode that was mapped, so looking in a wrong root is harmless. */
static struct error *open_through_family(struct opener *opener, struct event *event)
{
	struct event attempt = *event;

	for (unsigned i = 0; i <= MAX_ANCESTORS; i++) {
		const struct opener_fork *fork = &opener->forks[attempt.pid % OPENER_FORK_SLOTS];

		TRY(opener_open_mapping(opener->store, &attempt, opener->notes));
		event->mapping = attempt.mapping;
		if (event->mapping.image || !event->mapping.identity.inode ||
		    event->mapping.kind != FRAME_USER || fork->pid != attempt.pid)
			break;
		attempt.pid = attempt.tid = fork->parent_pid;
	}
	return NULL;
}

struct error *opener_open(struct opener *opener, struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		struct event *event = entry->event;

		if (event->type == EVENT_MAPPING && event->mapping.kind != FRAME_KERNEL)
			TRY(open_through_family(opener, event));
		else if (event->type == EVENT_FORK && event->pid != event->fork.parent_pid)
			opener->forks[event->pid % OPENER_FORK_SLOTS] =
				(struct opener_fork){ event->pid, event->fork.parent_pid };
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
