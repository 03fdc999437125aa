#include "sampler/bpf/walked_map.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "sampler/targets/proc.h"

#define MAX_CHECKED_ENTRIES 128

/* @value is the next key for BPF_MAP_GET_NEXT_KEY. */
static bool ask(const struct walked_map *map, enum bpf_cmd command, const struct walker_key *key,
		const void *value)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.map_fd = map->fd;
	request.key = (uintptr_t)key;
	request.value = (uintptr_t)value;
	return syscall(SYS_bpf, command, &request, sizeof(request)) == 0;
}

/* The kernel tells of programs and links by the same call. */
static bool describe(const struct walked_map *map, struct bpf_map_info *info)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.info.bpf_fd = map->fd;
	request.info.info_len = sizeof(*info);
	request.info.info = (uintptr_t)info;
	return syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request)) == 0;
}

struct error *walked_map_adopt(const struct walked_map *map, uint32_t pid_namespace)
{
	const struct walker_description own = { .code_address = pid_namespace };
	struct bpf_map_info info = { 0 };

	if (!describe(map, &info) || info.type != BPF_MAP_TYPE_HASH ||
	    strncmp(info.name, WALKER_MAP_NAME, sizeof(info.name)) != 0)
		return error_new(EINVAL, "the descriptor is not that of the map " WALKER_MAP_NAME);
	if (info.key_size != sizeof(struct walker_key) || info.value_size != sizeof(own))
		return error_new(ENOTSUP, "the map " WALKER_MAP_NAME " was built with the headers "
					  "of another release than libdwprof " DWPROF_VERSION);
	if (!ask(map, BPF_MAP_UPDATE_ELEM, &WALKER_NAMESPACE_KEY, &own))
		return error_system(errno, "cannot write to the map " WALKER_MAP_NAME);
	return NULL;
}

/*
 * A process's entries outlive it, since its last thread's exit cannot be told from another's. Each
 * check reads /proc, so a call checks only a few entries, and the next goes on from there.
 */
static void drop_ended_processes(struct walked_map *map)
{
	struct walker_key key = { 0 };

	for (int i = 0; i < MAX_CHECKED_ENTRIES; i++) {
		if (!ask(map, BPF_MAP_GET_NEXT_KEY, &map->last_living, &key) &&
		    !ask(map, BPF_MAP_GET_NEXT_KEY, NULL, &key))
			return;
		if (!key.number || proc_is_alive(key.pid))
			map->last_living = key;
		else
			ask(map, BPF_MAP_DELETE_ELEM, &key, NULL);
	}
}

bool walked_map_put(struct walked_map *map, uint32_t pid,
		    const struct walker_description *description)
{
	const struct walker_key key = { pid, description->number };
	struct walker_description present = { 0 };

	map->numbers |= BIT(key.number);
	/* An update frees the earlier entry, which a walker may be reading. */
	if (ask(map, BPF_MAP_LOOKUP_ELEM, &key, &present) &&
	    memcmp(&present, description, sizeof(present)) == 0)
		return true;
	if (ask(map, BPF_MAP_UPDATE_ELEM, &key, description))
		return true;
	drop_ended_processes(map);
	return ask(map, BPF_MAP_UPDATE_ELEM, &key, description);
}

void walked_map_drop(const struct walked_map *map, uint32_t pid, uint32_t kept)
{
	for (uint32_t left = map->numbers & ~kept; left; left &= left - 1)
		ask(map, BPF_MAP_DELETE_ELEM, &(struct walker_key){ pid, __builtin_ctz(left) },
		    NULL);
}

void walked_map_inherit(struct walked_map *map, uint32_t pid, uint32_t parent_pid)
{
	struct walker_description inherited = { 0 };
	uint32_t kept = 0;

	for (uint32_t left = map->numbers; left; left &= left - 1) {
		const struct walker_key parent = { parent_pid, __builtin_ctz(left) };

		if (ask(map, BPF_MAP_LOOKUP_ELEM, &parent, &inherited) &&
		    walked_map_put(map, pid, &inherited))
			kept |= BIT(parent.number);
	}
	walked_map_drop(map, pid, kept);
}
