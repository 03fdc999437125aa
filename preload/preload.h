/*
 * The library that `record --heap` preloads into a command, to choose the samples of its heap.
 *
 * It stands in for malloc() and its family (malloc.c) and for C++'s operators (new.c), and passes
 * each call on to the allocator that the program would have used (next.h). For a block that it
 * chooses (sampling.h), and for the free of one (blocks.h), it calls a function that does nothing.
 * dwprof has a uprobe there, which takes the stack. So without a recorder, the program just runs
 * on. exec.c keeps the library in the programs that the command starts.
 *
 * It takes no lock and uses no heap itself, so it is safe wherever the real one is. It calls
 * only what glibc, musl and bionic all have, and names none of them. Each such reference is weak: a
 * program may have a loader and no C library, as Go's position-independent ones do.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/heap.h"

#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define COLD __attribute__((cold, noinline))
#define INLINE static inline __attribute__((always_inline))
#define NOT_INLINE __attribute__((noinline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#define PRELOAD_CACHE_LINE 64

extern HIDDEN struct heap_preload_settings preload_settings;

/* The hash is in the high bits. */
static inline uint32_t preload_hash(uintptr_t address)
{
	return (uint32_t)address * 0x9e3779b1U;
}
