/*
 * The functions that the program would have called without this library.
 *
 * A stand-in that has no next function is withdrawn as the program starts. Only a weak reference
 * can have been bound to it by then.
 */
#pragma once

#include "preload/preload.h"

#define NEXT_C_FUNCTIONS(f)                                                                 \
	f(malloc) f(calloc) f(realloc) f(reallocarray) f(memalign) f(aligned_alloc)         \
		f(posix_memalign) f(valloc) f(pvalloc) f(free) f(fork) f(execve) f(execvpe) \
			f(fexecve) f(posix_spawn) f(posix_spawnp) f(system) f(popen) f(dlopen)

#define NEXT_FILE_ACTIONS(f)                                                             \
	f(posix_spawn_file_actions_addclose) f(posix_spawn_file_actions_addclosefrom_np) \
		f(posix_spawn_file_actions_adddup2) f(posix_spawn_file_actions_addopen)

/* By the Itanium ABI: each is plain or for an array, and may be nothrow, aligned or sized. */
#define NEXT_NEW_OPERATORS(f) f(_Znwm) f(_Znam) f(_ZnwmRKSt9nothrow_t) f(_ZnamRKSt9nothrow_t)
#define NEXT_ALIGNED_NEW_OPERATORS(f)                                                         \
	f(_ZnwmSt11align_val_t) f(_ZnamSt11align_val_t) f(_ZnwmSt11align_val_tRKSt9nothrow_t) \
		f(_ZnamSt11align_val_tRKSt9nothrow_t)
#define NEXT_DELETE_OPERATORS(f)                                                                  \
	f(_ZdlPv) f(_ZdaPv) f(_ZdlPvm) f(_ZdaPvm) f(_ZdlPvRKSt9nothrow_t) f(_ZdaPvRKSt9nothrow_t) \
		f(_ZdlPvSt11align_val_t) f(_ZdaPvSt11align_val_t) f(_ZdlPvmSt11align_val_t)       \
			f(_ZdaPvmSt11align_val_t) f(_ZdlPvSt11align_val_tRKSt9nothrow_t)          \
				f(_ZdaPvSt11align_val_tRKSt9nothrow_t) f(free_sized)              \
					f(free_aligned_sized)

#define NEXT_FUNCTIONS(f)    \
	NEXT_C_FUNCTIONS(f)  \
	NEXT_FILE_ACTIONS(f) \
	NEXT_NEW_OPERATORS(f) NEXT_ALIGNED_NEW_OPERATORS(f) NEXT_DELETE_OPERATORS(f)

enum next_number {
#define NEXT_NUMBER(name) NEXT_##name,
	NEXT_FUNCTIONS(NEXT_NUMBER) NEXT_COUNT
};

struct next_function {
	void *address;	    /* NULL if no library that was loaded at the start has it */
	bool is_allocators; /* it is in the same file as malloc() */
};

struct next {
	bool is_known;
	struct next_function functions[NEXT_COUNT];
};

extern HIDDEN struct next next;

/* The first call comes before there is a second thread, since to start one allocates. */
COLD void next_find_all(void);

static inline const struct next_function *next_function(enum next_number number)
{
	if (RARELY(!next.is_known))
		next_find_all();
	return &next.functions[number];
}

/* The next function of that @name, with its type. */
#define NEXT(name) ((__typeof__(&(name)))next_function(NEXT_##name)->address)
