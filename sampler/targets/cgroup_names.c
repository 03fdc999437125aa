#include "sampler/targets/cgroup_names.h"

#include "sampler/targets/cgroup.h"

/* A process's cgroup is read again after this long. */
#define STAY_NS (100 * NS_PER_MS)

/* Containers come and go, so past this many all are forgotten. */
#define MAX_REMEMBERED_IDS 16384

void cgroup_names_init(struct cgroup_names *names)
{
	*names = (struct cgroup_names){ .mount = cgroup_find_mount(NULL) };
}

void cgroup_names_deinit(struct cgroup_names *names)
{
	free(TAKE(names->mount));
	catalog_deinit(&names->paths);
	map_deinit(&names->by_id);
	map_deinit(&names->by_process);
	map_deinit(&names->checked_ns);
}

const char *cgroup_names_find(struct cgroup_names *names, uint64_t id, uint32_t tid)
{
	const char *known = map_get(&names->by_id, id);
	OWNED(free) char *path = NULL;

	/* Where only version 1 is in use, every thread has the same id. */
	if (!id || !names->mount)
		return NULL;
	if (!known && names->by_id.count >= MAX_REMEMBERED_IDS) {
		map_clear(&names->by_id);
		catalog_deinit(&names->paths);
		names->paths = (struct catalog){ 0 };
	}
	if (!known) {
		path = cgroup_path_of_id(names->mount, id, tid);
		known = catalog_string(&names->paths, path ? path : "");
		if (!known || !map_set(&names->by_id, id, known))
			return NULL;
	}
	return *known ? known : NULL;
}

/* A process that has gone stays where it was last seen. */
static struct error *refresh(struct cgroup_names *names, uint32_t pid, uint64_t time_ns)
{
	OWNED(free) char *path = NULL;
	const char *interned;

	if (time_ns < map_get_number(&names->checked_ns, pid) + STAY_NS)
		return NULL;
	path = cgroup_path_of_thread(pid);
	if (!path)
		return NULL;
	interned = catalog_string(&names->paths, path);
	TRY_ALLOC(interned && map_set(&names->by_process, pid, interned) &&
		  map_set_number(&names->checked_ns, pid, time_ns));
	return NULL;
}

/* A child starts in its parent's cgroup, and may be gone before it can be asked. */
static struct error *follow_fork(struct cgroup_names *names, const struct event *event)
{
	const char *path = map_get(&names->by_process, event->fork.parent_pid);

	if (!path) {
		TRY(refresh(names, event->fork.parent_pid, event->time_ns));
		path = map_get(&names->by_process, event->fork.parent_pid);
	}
	TRY_ALLOC(!path || map_set(&names->by_process, event->pid, path));
	return NULL;
}

struct error *cgroup_names_fill(struct cgroup_names *names, struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		struct event *event = entry->event;

		if (event->type == EVENT_SAMPLE && !event->sample.cgroup) {
			TRY(refresh(names, event->pid, event->time_ns));
			event->sample.cgroup = map_get(&names->by_process, event->pid);
		} else if (event->type == EVENT_FORK && event->pid == event->tid) {
			TRY(follow_fork(names, event));
		} else if (event->type == EVENT_EXIT && event->pid == event->tid) {
			map_remove(&names->by_process, event->pid);
			map_remove(&names->checked_ns, event->pid);
		}
	}
	return NULL;
}
