#include "pipeline/track/proc_sync.h"

#include <errno.h>
#include <sched.h>

#include "core/clock.h"
#include "pipeline/track/moved_text.h"
#include "pipeline/track/opener.h"

/* The pause between a process's listings doubles for as long as they bring nothing new. */
#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define MAX_UNMAPPED_PAUSE_NS (500 * NS_PER_MS)
#define MAX_PAUSE_NS (10 * NS_PER_S)

/* All listings together take a fiftieth of a CPU at most, after a burst of a tenth of a second. */
#define COST_FACTOR 50
#define BURST_NS (5 * NS_PER_S)

#define EXIT_SCAN_INTERVAL_NS (30 * NS_PER_S)

struct maps_reading {
	uint32_t pid;
	uint64_t time_ns;
	struct proc_maps maps; /* holds the images that are set in it */
	/* One of these changes with any mapping of the process. */
	uint64_t space_tag;
	size_t mapping_count;
};

static void listing_deinit(struct maps_reading *listing)
{
	vector_for_each(line, &listing->maps.lines)
		image_release(line->mapping.image);
	proc_maps_deinit(&listing->maps);
}

static bool is_same_file(const struct mapping *known, const struct mapping_event *listed)
{
	return known->inode == listed->identity.inode &&
	       known->start - known->file_offset - known->member_offset ==
		       listed->start - listed->file_offset;
}

/* Anonymous memory overrules nothing: it may be moved text that could not be compared. */
static bool differs(const struct space *space, const struct mapping_event *listed)
{
	const struct mapping *known = space_find(space, listed->start);

	if (!known || !space_find(space, listed->end - 1))
		return true;
	if (listed->kind != FRAME_USER || !listed->identity.inode)
		return false;
	return !is_same_file(known, listed);
}

static struct error *send(struct proc_sync *sync, struct event *event)
{
	TRY(tracker_apply(sync->tracker, event));
	return stage_take(sync->next, event);
}

static struct error *send_mapping(struct proc_sync *sync, const struct maps_reading *listing,
				  const struct mapping_event *mapping, uint64_t time_ns)
{
	const struct tracker *tracker = sync->tracker;
	struct event event = { EVENT_MAPPING, listing->pid, listing->maps.tid, time_ns,
			       .mapping = *mapping };
	OWNED(image_release) struct image *opened = NULL;

	if (!mapping->image) {
		TRY(opener_open_mapping(tracker->store, &event, tracker->options->search.notes));
		opened = event.mapping.image;
	}
	if (tracker->options->feedback)
		TRY(stage_take(tracker->options->feedback, &event));
	return send(sync, &event);
}

struct outcome {
	bool has_changed;
	bool has_conflict;
};

static bool is_blank(const struct mapping *mapping)
{
	return mapping && strcmp(mapping->module->path, MODULE_UNKNOWN) == 0;
}

/* Whether the file of @known may not have been at its addresses all the time since a loss. */
static bool is_in_doubt(const struct mapping *known, const struct maps_reading *listing)
{
	if (known->kind != FRAME_USER || is_blank(known))
		return false;
	if (known->has_had_others)
		return true;
	vector_for_each(line, &listing->maps.lines) {
		const struct mapping_event *listed = &line->mapping;

		if (line->is_code && listed->start < known->end && known->start < listed->end &&
		    listed->kind == FRAME_USER && listed->identity.inode &&
		    !is_same_file(known, listed))
			return true;
	}
	return false;
}

static struct error *blank_out(struct proc_sync *sync, const struct process *process,
			       const struct maps_reading *listing, uint64_t time_ns,
			       struct outcome *outcome)
{
	CLEANUP(vector_deinit) VECTOR(struct mapping_event) blanks = { 0 };

	space_for_each(known, process->space) {
		const struct mapping_event blank = { known->start, known->end, known->start,
						     .path = MODULE_UNKNOWN, .kind = FRAME_USER };

		TRY_ALLOC(!is_in_doubt(known, listing) || vector_push(&blanks, blank));
	}
	vector_for_each(blank, &blanks) {
		TRY(send(sync, &(struct event){ EVENT_MAPPING, process->pid, listing->maps.tid,
						time_ns, .mapping = *blank }));
		outcome->has_changed = true;
	}
	return NULL;
}

/* Which known mappings a listing may replace. */
enum overruling {
	OVERRULES_NOTHING,
	OVERRULES_ALL_BUT_BLANKS,
	OVERRULES_BLANKS,
	OVERRULES_ALL,
};

static bool may_replace(enum overruling overruling, const struct space *space,
			const struct mapping_event *listed)
{
	const struct mapping *last = space_last_within(space, listed->start, listed->end);
	const bool meets_blank = is_blank(last) || is_blank(space_find(space, listed->start));

	/*
	 * Once the space has changed, a gap may be that of a program which has been executed since.
	 */
	if (!last)
		return overruling != OVERRULES_BLANKS;
	return overruling == OVERRULES_ALL ||
	       overruling == (meets_blank ? OVERRULES_BLANKS : OVERRULES_ALL_BUT_BLANKS);
}

static struct error *apply(struct proc_sync *sync, const struct maps_reading *listing,
			   enum overruling overruling, uint64_t time_ns, struct outcome *outcome)
{
	const struct process *process = process_table_find(&sync->tracker->processes, listing->pid);

	vector_for_each(line, &listing->maps.lines) {
		const struct mapping_event *mapping = &line->mapping;
		bool is_moved_text = mapping->image;

		if (!line->is_code || !differs(process->space, mapping))
			continue;
		if (is_moved_text || may_replace(overruling, process->space, mapping)) {
			TRY(send_mapping(sync, listing, mapping, time_ns));
			outcome->has_changed = true;
		} else {
			outcome->has_conflict = true;
		}
	}
	return NULL;
}

/* A file that is not ELF, as on hugetlbfs, is known as anonymous though listed by name. */
static bool may_be_moved_text(const struct space *space, const struct proc_maps_line *line)
{
	const struct mapping *known = space_find(space, line->mapping.start);

	return line->is_code &&
	       (line->mapping.kind == FRAME_JIT || (known && known->kind == FRAME_JIT));
}

static struct error *list(struct proc_sync *sync, const struct event *event,
			  struct maps_reading *listing)
{
	struct proc_maps *maps = &listing->maps;

	*listing = (struct maps_reading){ .pid = event->pid, .time_ns = clock_ns(CLOCK_MONOTONIC) };
	TRY(proc_maps_read(maps, event->tid));
	if (!maps->lines.count && event->tid != event->pid) {
		proc_maps_deinit(maps);
		TRY(proc_maps_read(maps, event->pid));
	}
	for (size_t i = 0; i < maps->lines.count; i++) {
		if (may_be_moved_text(event->sample.space, &maps->lines.items[i]))
			moved_text_identify(sync->tracker->store, event->pid, maps, i);
	}
	return NULL;
}

static uint64_t doubled(uint64_t pause_ns)
{
	return pause_ns ? MIN(2 * pause_ns, MAX_PAUSE_NS) : FIRST_PAUSE_NS;
}

static struct error *sync_process(struct proc_sync *sync, struct process *process,
				  const struct event *event, bool *has_changed)
{
	CLEANUP(listing_deinit) struct maps_reading listing = { 0 };
	struct proc_sync_state *listings = &process->listings;
	struct outcome outcome = { 0 };

	TRY(list(sync, event, &listing));
	if (listings->may_lack_records)
		TRY(blank_out(sync, process, &listing, event->time_ns, &outcome));
	TRY(apply(sync, &listing,
		  listings->may_lack_records ? OVERRULES_ALL_BUT_BLANKS : OVERRULES_NOTHING,
		  event->time_ns, &outcome));
	*has_changed = outcome.has_changed;
	listings->may_lack_records = false;
	listings->listed_ns = listing.time_ns;
	listings->pause_ns = outcome.has_changed ? 0 : doubled(listings->pause_ns);
	/* Text that is being moved is not yet a copy, so one look is not enough. */
	listings->knows_anonymous_code |= listings->pause_ns > MAX_UNMAPPED_PAUSE_NS;
	if (!outcome.has_conflict)
		return NULL;
	listing.space_tag = process->space->tag;
	listing.mapping_count = space_mapping_count(process->space);
	TRY_ALLOC(vector_push(&sync->conflicting, listing));
	listing.maps = (struct proc_maps){ 0 };
	return NULL;
}

static bool may_lack_mappings(const struct proc_sync_state *listings, const struct event *event)
{
	const struct stack *stack = &event->sample.stack;

	if (stack->end == STACK_NO_MODULE)
		return event->time_ns >=
		       listings->listed_ns + MIN(listings->pause_ns, MAX_UNMAPPED_PAUSE_NS);
	return event->time_ns >= listings->listed_ns + listings->pause_ns &&
	       (stack->end == STACK_NO_RULE ||
		(event->sample.jit && !listings->knows_anonymous_code &&
		 stack_has_kind(stack, FRAME_JIT)));
}

struct error *proc_sync_check_sample(struct proc_sync *sync, struct event *event, bool *has_changed)
{
	struct process *process = process_table_find(&sync->tracker->processes, event->pid);
	bool is_affordable = sync->throttled_until_ns < event->time_ns + BURST_NS;
	uint64_t cpu_ns;

	/* The sample may have come with an earlier space, or with one that nothing here tracks. */
	if (!process || event->sample.space != process->space)
		return NULL;
	if (likely(!process->listings.may_lack_records &&
		   !(is_affordable && may_lack_mappings(&process->listings, event))))
		return NULL;
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	TRY(sync_process(sync, process, event, has_changed));
	sync->throttled_until_ns = MAX(sync->throttled_until_ns, event->time_ns) +
				   COST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	return *has_changed ? tracker_apply(sync->tracker, event) : NULL;
}

static bool is_unchanged(const struct space *space, const struct maps_reading *listing)
{
	return space->tag == listing->space_tag &&
	       space_mapping_count(space) == listing->mapping_count;
}

static struct error *resolve_conflicts(struct proc_sync *sync, uint64_t time_ns)
{
	while (sync->conflicting.count && sync->conflicting.items[0].time_ns <= time_ns) {
		CLEANUP(listing_deinit) struct maps_reading listing = sync->conflicting.items[0];
		const struct process *process =
			process_table_find(&sync->tracker->processes, listing.pid);

		memmove(sync->conflicting.items, sync->conflicting.items + 1,
			--sync->conflicting.count * sizeof(listing));
		if (process)
			TRY(apply(sync, &listing,
				  is_unchanged(process->space, &listing) ? OVERRULES_ALL
									 : OVERRULES_BLANKS,
				  time_ns, &(struct outcome){ 0 }));
	}
	return NULL;
}

static bool is_gone(const struct thread *thread)
{
	return thread && thread->tid && !thread->exit_ns &&
	       sched_getscheduler((pid_t)thread->tid) < 0 && errno == ESRCH;
}

/* Lists the threads that no longer exist. One whose exit was lost would keep its files open. */
static struct error *scan_for_exits(struct proc_sync *sync)
{
	map_for_each(slot, &sync->tracker->processes.by_tid) {
		const struct thread *thread = slot->pointer;

		if (is_gone(thread))
			TRY_ALLOC(vector_push(&sync->gone,
					      map_key(thread->process->pid, thread->tid)));
	}
	sync->exit_scan_ns = clock_ns(CLOCK_MONOTONIC);
	sync->wants_exit_scan = false;
	return NULL;
}

/* By now the events have caught up with the scan, and have told of most of these exits. */
static struct error *send_exits(struct proc_sync *sync, uint64_t time_ns)
{
	vector_for_each(key, &sync->gone) {
		struct event event = { EVENT_EXIT, *key >> 32, (uint32_t)*key, time_ns };

		if (is_gone(map_get(&sync->tracker->processes.by_tid, event.tid)))
			TRY(send(sync, &event));
	}
	sync->gone.count = 0;
	return NULL;
}

static struct error *take_tick(struct proc_sync *sync, uint64_t time_ns)
{
	TRY(resolve_conflicts(sync, time_ns));
	if (time_ns < sync->exit_scan_ns)
		return NULL;
	TRY(send_exits(sync, time_ns));
	if (sync->wants_exit_scan || time_ns >= sync->exit_scan_ns + EXIT_SCAN_INTERVAL_NS)
		return scan_for_exits(sync);
	return NULL;
}

static void drop_listings(struct proc_sync *sync)
{
	vector_for_each(listing, &sync->conflicting)
		listing_deinit(listing);
	sync->conflicting.count = 0;
}

/* The kernel does not say whose records it lost. They may have outdated a listing too. */
static void mark_all_stale(struct proc_sync *sync)
{
	drop_listings(sync);
	map_for_each(slot, &sync->tracker->processes.by_pid)
		((struct process *)slot->pointer)->listings.may_lack_records = true;
	sync->wants_exit_scan = true;
}

struct error *proc_sync_follow(struct proc_sync *sync, const struct event *event)
{
	if (event->type == EVENT_LOSS && event->loss.kind == LOSS_RECORDS)
		mark_all_stale(sync);
	return event->type == EVENT_TICK ? take_tick(sync, event->time_ns) : NULL;
}

void proc_sync_deinit(struct proc_sync *sync)
{
	drop_listings(sync);
	vector_deinit(&sync->conflicting);
	vector_deinit(&sync->gone);
}
