/*
 * This folder has the recorder's side of `record --heap`. Blocks are chosen (bpf/heap.h) in one of
 * two places, and both lead to the same events.
 *
 * In a command, the library in preload/ chooses them, and only those trap: see preload.h. In a
 * running process, or a program with an allocator of its own, every call of the allocator hits a
 * probe: see allocators.c. coverage.h tells of the programs that neither reaches.
 *
 * pipeline/live/heap_stage.h then pairs the frees with their allocations.
 */
#pragma once

#include "bpf/heap.h"
#include "core/base.h"

#define HEAP_DEFAULT_INTERVALS ((struct heap_intervals){ 16 * KIB, MIB })

struct heap_options {
	struct heap_intervals intervals; /* zeros unless the heap is recorded */
	bool is_by_probes;		 /* also in a command */
	char *const *command;		 /* its words, or NULL */
	const char *preload_path;	 /* of the library that it has been given, or NULL */
};
