#include "pipeline/track/opener.h"

#include <errno.h>

#include "core/text.h"
#include "modules/jit/debug_reader.h"
#include "modules/jit/jitdump.h"
#include "modules/jit/origin.h"

#define MAX_ANCESTORS 4
#define RECENT_FILE_SLOTS 64

struct error *opener_open_mapping(struct store *store, struct event *event, struct notes *notes)
{
	struct mapping_event *mapping = &event->mapping;
	OWNED(error_free) struct error *error = NULL;

	if (mapping->kind != FRAME_USER)
		return NULL;
	error = store_open_mapped(store, event, &mapping->image);
	if (error && error->code == ENOEXEC) {
		error_free(error);
		error = store_open_member(store, event);
	}
	if (mapping->image)
		mapping->build_id = mapping->image->build_id;
	if (!error)
		return NULL;
	if (error->code == ENOEXEC) /* a JIT may keep its code in a memfd or a file */
		mapping->kind = FRAME_JIT;
	else if (error->code == ENOMEM)
		return TAKE(error);
	else if (error->code == EFBIG)
		notes_add(notes, "%s, so stacks will end there", error->message);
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

/* An archive may have another library at another offset. A JIT's memfd is no archive. */
static bool holds_for_whole_file(const struct mapping_event *opened)
{
	if (opened->image)
		return !opened->member_offset;
	return opened->kind == FRAME_JIT && text_starts_with(opened->path, "/memfd:");
}

/* In two containers, snapshots of a btrfs volume have files that agree in all but the process. */
static bool is_same_file(const struct event *one, const struct event *other)
{
	return one->pid == other->pid && strcmp(one->mapping.path, other->mapping.path) == 0 &&
	       memcmp(&one->mapping.identity, &other->mapping.identity,
		      sizeof(one->mapping.identity)) == 0;
}

/*
 * A process's file is looked for once in a batch, since that takes its mmap lock. All of the batch
 * had happened by then, so what was found holds for its later mappings too.
 */
static struct error *open_once(struct opener *opener, struct event *event,
			       const struct event *recent[static RECENT_FILE_SLOTS])
{
	struct mapping_event *mapping = &event->mapping;
	const struct event **earlier = &recent[mapping->identity.inode % RECENT_FILE_SLOTS];

	if (mapping->kind != FRAME_USER || !mapping->identity.inode)
		return open_through_family(opener, event);
	if (*earlier && is_same_file(*earlier, event)) {
		mapping->kind = (*earlier)->mapping.kind;
		mapping->image = image_hold((*earlier)->mapping.image);
		mapping->build_id = (*earlier)->mapping.build_id;
		return NULL;
	}
	TRY(open_through_family(opener, event));
	if (holds_for_whole_file(mapping))
		*earlier = event;
	return NULL;
}

static struct jit_origin *note_origin(const struct opener *opener, uint32_t pid, unsigned ancestors)
{
	const struct opener_fork *fork = &opener->forks[pid % OPENER_FORK_SLOTS];
	OWNED(jit_origin_free) struct jit_origin *origin = jit_origin_note(pid, NULL);
	OWNED(jit_origin_free) struct jit_origin *parent = NULL;

	if (!origin || !origin->is_gone || fork->pid != pid || !ancestors)
		return TAKE(origin);
	parent = note_origin(opener, fork->parent_pid, ancestors - 1);
	return jit_origin_note(pid, parent);
}

static struct error *open_jit_files(struct opener *opener, struct event *event)
{
	uint32_t *noted = &opener->jit_pids[event->pid % OPENER_FORK_SLOTS];
	struct mapping_event *mapping = &event->mapping;
	bool is_marker = jitdump_is_marker(mapping->path);

	if (!is_marker && (mapping->kind != FRAME_JIT || *noted == event->pid))
		return NULL;
	*noted = event->pid;
	mapping->jit_origin = note_origin(opener, event->pid, MAX_ANCESTORS);
	TRY_ALLOC(mapping->jit_origin);
	if (is_marker)
		jit_origin_locate_dump(mapping->jit_origin, event);
	return NULL;
}

struct error *opener_open(struct opener *opener, struct batch *batch)
{
	const struct event *recent[RECENT_FILE_SLOTS] = { 0 };

	vector_for_each(entry, &batch->entries) {
		struct event *event = entry->event;
		bool is_new_process =
			event->type == EVENT_FORK && event->pid != event->fork.parent_pid;

		if (event->type == EVENT_MAPPING && event->mapping.kind != FRAME_KERNEL) {
			TRY(open_once(opener, event, recent));
			TRY(open_jit_files(opener, event));
		}
		if (is_new_process)
			opener->forks[event->pid % OPENER_FORK_SLOTS] =
				(struct opener_fork){ event->pid, event->fork.parent_pid };
		if (is_new_process || event->type == EVENT_EXEC)
			opener->jit_pids[event->pid % OPENER_FORK_SLOTS] = 0;
	}
	return NULL;
}

void opener_free_batch(struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		debug_news_free(TAKE(entry->event->jit_news));
		if (entry->event->type != EVENT_MAPPING)
			continue;
		image_release(TAKE(entry->event->mapping.image));
		jit_origin_free(TAKE(entry->event->mapping.jit_origin));
	}
	batch_deinit(batch);
	free(batch);
}
