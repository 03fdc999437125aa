/*
 * The list of gdb's JIT interface: a descriptor in a process's memory, which leads to entries, each
 * with the address of a file in that memory. __jit_debug_descriptor lists ELF objects. Android's
 * runtime, ART, adds times and sequence locks, and lists its dex files in __dex_debug_descriptor.
 *
 * The process changes its list while it is read. So copy an entry's file first, and use the copy
 * only if debug_list_has() the entry afterwards.
 */
#pragma once

#include "core/arch.h"

#define DEBUG_LIST_MAX_ENTRIES (1 << 20)

struct debug_list {
	uint64_t address; /* of the descriptor */
	enum arch arch;
	/* Fails unless all of it can be read. */
	bool (*read)(void *memory, uint64_t address, void *to, size_t size);
	void *memory;
};

enum debug_list_kind {
	DEBUG_LIST_PLAIN,
	DEBUG_LIST_ANDROID_1, /* Android 9 and 10 */
	DEBUG_LIST_ANDROID_2, /* adds a lock to each entry */
};

struct debug_descriptor {
	enum debug_list_kind kind;
	uint32_t action; /* the last one, and its entry */
	uint64_t action_entry;
	uint64_t first_entry;
	uint32_t sequence; /* rises by 2 with each action; 0 in a plain list */
	uint64_t time_ns;  /* of the last action, by CLOCK_MONOTONIC; 0 in a plain list */
};

struct debug_entry {
	uint64_t address;
	uint64_t next;
	uint64_t previous;
	uint64_t file_address;
	uint64_t file_size;
	uint64_t time_ns; /* when it was added, which no other entry shares; 0 in a plain list */
};

/*
 * Goes from the newest entry to the oldest. The exception is a child of Android's zygote, whose
 * list ends with the zygote's entries, in the order in which the zygote goes on adding them.
 */
struct debug_walk {
	const struct debug_list *list;
	struct debug_descriptor descriptor;
	struct debug_entry entry; /* the current one */
	bool failed;		  /* the list is unreadable, damaged or too long, or has changed */
	uint32_t count;
	uint64_t earlier_address; /* to meet it again is to have gone in a circle */
};

/* Reads the descriptor. If that fails, so has the walk. */
struct debug_walk debug_list_walk(const struct debug_list *list);

/* Moves to the next entry that has a file. Returns false at the end, and if the walk fails. */
bool debug_walk_next(struct debug_walk *walk);

/* Whether @entry is still in the list, as it was read. */
bool debug_list_has(const struct debug_list *list, enum debug_list_kind kind,
		    const struct debug_entry *entry);

/* Whether two readings show no action between them. A plain list can hide some. */
bool debug_descriptor_equals(const struct debug_descriptor *a, const struct debug_descriptor *b);
