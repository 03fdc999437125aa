#include "sampler/heap/coverage.h"

#include <sys/stat.h>

#define MAX_NAMED 5

/* By this time after its exec, a program has loaded the libraries that it starts with. */
#define LOADING_NS (5 * NS_PER_S)
#define USUAL_LOADING_NS (200 * NS_PER_MS)

enum reach {
	REACHED_BY_PRELOAD = 1 << 0,
	REACHED_BY_PROBES = 1 << 1,
};

struct program {
	struct beginning exec;
	unsigned reach; /* enum reach */
	char comm[16];
};

struct error *heap_coverage_init(struct heap_coverage *coverage, const probe_list *probes,
				 struct notes *notes)
{
	coverage->notes = notes;
	vector_for_each(probe, probes) {
		for (size_t i = 0; probe->kind == PROBE_HEAP && i < probe->places.count; i++) {
			const struct probe_place *place = &probe->places.items[i];
			struct stat status;

			TRY_ALLOC(fstat(place->image->fd, &status) ||
				  map_set_number(&coverage->files, status.st_ino,
						 place->is_in_own_file ? REACHED_BY_PRELOAD
								       : REACHED_BY_PROBES));
		}
	}
	return NULL;
}

void heap_coverage_deinit(struct heap_coverage *coverage)
{
	map_deinit(&coverage->files);
	pairs_deinit(&coverage->programs);
	map_deinit(&coverage->named);
}

static struct error *judge(struct heap_coverage *coverage, const struct program *program)
{
	const uint64_t name = hash_bytes(program->comm, strlen(program->comm));

	if (program->reach || coverage->named.count > MAX_NAMED ||
	    map_get_number(&coverage->named, name))
		return NULL;
	if (coverage->named.count == MAX_NAMED)
		notes_add(coverage->notes, "the heaps of still more programs are not recorded");
	else
		notes_add(
			coverage->notes,
			"the heap of %s (%u) is not recorded: if it has a malloc, and symbols for that, "
			"make it the command or attach with -p",
			program->comm, program->exec.owner);
	TRY_ALLOC(map_set_number(&coverage->named, name, true));
	return NULL;
}

static struct error *begin_program(struct heap_coverage *coverage, const struct event *exec)
{
	struct program *program = malloc(sizeof(*program));

	TRY_ALLOC(program);
	*program = (struct program){ { exec->pid, 0, exec->time_ns } };
	snprintf(program->comm, sizeof(program->comm), "%s", exec->comm);
	return pairs_begin(&coverage->programs, &program->exec);
}

static struct error *follow(struct heap_coverage *coverage, const struct event *event)
{
	struct program *program = pairs_find(&coverage->programs, event->pid, 0);

	if (program && event->type == EVENT_MAPPING)
		program->reach |= map_get_number(&coverage->files, event->mapping.identity.inode);
	if (program && event->type == EVENT_FREE && event->block == HEAP_BYPASSED)
		program->reach &= ~REACHED_BY_PRELOAD;
	if (program && (event->type == EVENT_EXEC ||
			(event->type == EVENT_EXIT && event->tid == event->pid))) {
		TRY(judge(coverage, program));
		pairs_end_owner(&coverage->programs, event->pid);
	}
	return event->type == EVENT_EXEC ? begin_program(coverage, event) : NULL;
}

struct review {
	struct heap_coverage *coverage;
	uint64_t now_ns;
};

static struct error *review_program(void *context, struct beginning *exec, bool *ends)
{
	const struct review *review = context;

	*ends = review->now_ns >
		exec->time_ns + (review->coverage->is_ending ? USUAL_LOADING_NS : LOADING_NS);
	return *ends ? judge(review->coverage, container_of(exec, struct program, exec)) : NULL;
}

struct error *heap_coverage_follow(struct heap_coverage *coverage, const struct batch *batch,
				   uint64_t now_ns)
{
	if (!coverage->files.count)
		return NULL;
	vector_for_each(entry, &batch->entries)
		TRY(follow(coverage, entry->event));
	return pairs_visit(&coverage->programs, review_program,
			   &(struct review){ coverage, now_ns });
}
