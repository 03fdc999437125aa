/*
 * Where a process keeps its perf map and jitdump file, and which users may own them. This is looked
 * up while the process lives, and stays valid after it and its namespaces have gone.
 */
#pragma once

#include <sys/stat.h>

#include "core/event.h"

#define JIT_MAP_PATH_SIZE 32

struct jit_origin {
	uint32_t pid;
	uint32_t inner_pid;  /* as the process sees it */
	uint32_t cloned_pid; /* its parent, if it has run no program of its own; else 0 */
	uint32_t users[2];   /* real and effective */
	int64_t start_s;     /* by the wall clock; 0 if not known */
	int64_t end_s;	     /* if not 0: it has ended, and a file made after this is not its own */
	bool is_gone;	     /* so that its folder is a guess */
	int folder;	     /* its /tmp; -1 if that is ours */
	int map;	     /* located when the origin was noted, or -1 */
	int dump;	     /* located, or -1 */
};

/* These return NULL without memory. If the process has gone, it is taken to be like @parent. */
struct jit_origin *jit_origin_note(uint32_t pid, const struct jit_origin *parent);

/* The same without a look at /proc. With no @parent, the process is taken to be like ours. */
struct jit_origin *jit_origin_assume(uint32_t pid, const struct jit_origin *parent);

void jit_origin_free(struct jit_origin *origin);
DEFINE_OWNED(struct jit_origin, jit_origin_free)

/* Locates the jitdump file that an EVENT_MAPPING marks. */
void jit_origin_locate_dump(struct jit_origin *origin, const struct event *event);

/* The path of the perf map, as the process sees it. */
const char *jit_origin_map_path(const struct jit_origin *origin, char path[JIT_MAP_PATH_SIZE]);

/* Locates the perf map as it is now; or returns -1. */
int jit_origin_locate_map(const struct jit_origin *origin, struct stat *status);

/* Anyone can put a file in /tmp, and so put names into another's profile. */
bool jit_origin_trusts(const struct jit_origin *origin, const struct stat *status);
