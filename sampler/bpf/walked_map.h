/*
 * The BPF map that tells the walkers which runtimes each process has (bpf/walkers.bpf.h). The map
 * may be another tool's, and the library does without libbpf, so this makes the system calls
 * itself.
 */
#pragma once

#include "bpf/walker.h"
#include "core/error.h"

/* The owner sets the descriptor, and leaves the rest zeros. */
struct walked_map {
	int fd;
	uint32_t numbers;	       /* a mask of the walkers that any process was given */
	struct walker_key last_living; /* where the search for ended processes goes on */
};

/*
 * Checks that another tool's map is such a one, and has its walkers use this PID namespace's ids.
 */
MUST_CHECK struct error *walked_map_adopt(const struct walked_map *map, uint32_t pid_namespace);

/* Fails if the map is full of living processes. */
bool walked_map_put(struct walked_map *map, uint32_t pid,
		    const struct walker_description *description);

/* Takes the walkers that are not in the mask @kept from a process. */
void walked_map_drop(const struct walked_map *map, uint32_t pid, uint32_t kept);

/* Gives a new process the walkers of its parent, and no others. */
void walked_map_inherit(struct walked_map *map, uint32_t pid, uint32_t parent_pid);
