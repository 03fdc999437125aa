/* Reads a thread's registers, whichever architecture it runs. */
#pragma once

#include "core/snapshot.h"

/* What helps to find a thread's stacks. Each is 0 if it is not known. */
struct thread_landmarks {
	uint64_t thread_pointer;
	uint64_t frame_pointer;
	uint64_t goroutine_register; /* where Go keeps its current g... */
	uint64_t goroutine_slot;     /* ...and the address of a copy of it */
	uint64_t pointer_auth_mask;
	uint32_t red_zone;
	uint32_t ucontext_sp; /* where a ucontext has the stack pointer */
};

/* Adds the landmarks that follow from the registers and the thread pointer. */
void registers_find_landmarks(const struct snapshot *snapshot, struct thread_landmarks *landmarks);

/* For a thread in a ptrace stop. Fails if it has been killed since. */
bool registers_read(uint32_t tid, struct snapshot *snapshot, struct thread_landmarks *landmarks);

/* For a thread asleep in the kernel: only its program counter and its stack pointer. */
bool registers_read_blocked(uint32_t tid, struct snapshot *snapshot);
