#include "pipeline/live/heap_doubts.h"

#include "bpf/heap.h"
#include "core/text.h"
#include "sampler/heap/allocator_names.h"

/* These go with enum allocator_extensions. */
#define IS_PRELOAD (1U << 8)
#define IS_EXAMINED (1U << 9)

#define DOUBTFUL (ALLOCATOR_EXTENSIONS_IN_USE | IS_PRELOAD)

void heap_doubts_deinit(struct heap_doubts *doubts)
{
	map_deinit(&doubts->files);
	map_deinit(&doubts->pids);
}

static struct error *examine(struct heap_doubts *doubts, const struct mapping *mapping,
			     unsigned *flags)
{
	const struct image *image = mapping && mapping->kind == FRAME_USER ? mapping->image : NULL;
	const uint64_t key = image ? hash_pair(mapping->inode, image->file_size) : 0;
	GElf_Phdr header;

	*flags = image ? map_get_number(&doubts->files, key) : IS_EXAMINED;
	if (*flags)
		return NULL;
	*flags = IS_EXAMINED | allocator_names_find_extensions(image);
	/* A program's own allocator is never left to the preloaded library. */
	if (image_program_header(image, PT_INTERP, &header))
		*flags &= ~ALLOCATOR_EXTENSIONS_EXPORTED;
	if (text_starts_with(mapping->module->path, HEAP_PRELOAD_PATH))
		*flags |= IS_PRELOAD;
	TRY_ALLOC(map_set_number(&doubts->files, key, *flags));
	return NULL;
}

static struct error *add(struct heap_doubts *doubts, const struct tracker *tracker, uint32_t pid,
			 const char *who, const char *how)
{
	if (!doubts->has_warned)
		notes_add(tracker->options->search.notes,
			  "%s (in %u) %s, so some blocks and frees are not seen: use "
			  "--heap-probes, or attach with -p",
			  who, pid, how);
	doubts->has_warned = true;
	TRY_ALLOC(map_set_number(&doubts->pids, pid, true));
	return NULL;
}

static struct error *take_mapping(struct heap_doubts *doubts, const struct tracker *tracker,
				  const struct event *event)
{
	const struct process *process = process_table_find(&tracker->processes, event->pid);
	const char *importer = NULL;
	unsigned flags = 0, all = 0;

	if (process && process->space)
		TRY(examine(doubts, space_find(process->space, event->mapping.start), &flags));
	if (!(flags & DOUBTFUL))
		return NULL;
	space_for_each(mapping, process->space) {
		TRY(examine(doubts, mapping, &flags));
		all |= flags;
		if (flags & ALLOCATOR_EXTENSIONS_IMPORTED)
			importer = mapping->module->path;
	}
	if ((all & DOUBTFUL) != DOUBTFUL)
		return NULL;
	return add(doubts, tracker, event->pid, importer, "calls such as mallocx or sdallocx");
}

struct error *heap_doubts_follow(struct heap_doubts *doubts, const struct tracker *tracker,
				 const struct event *event)
{
	if (event->type == EVENT_FREE && event->block == HEAP_DEEP_BOUND)
		return add(doubts, tracker, event->pid, "a library",
			   "is opened with RTLD_DEEPBIND");
	if (event->type == EVENT_EXEC)
		map_remove(&doubts->pids, event->pid);
	if (event->type == EVENT_FORK && map_get_number(&doubts->pids, event->fork.parent_pid))
		TRY_ALLOC(map_set_number(&doubts->pids, event->pid, true));
	return event->type == EVENT_MAPPING ? take_mapping(doubts, tracker, event) : NULL;
}
