/*
 * All that the oracle knows of the machine that it runs on. Each architecture has one file, which
 * shares nothing with the unwinder's decoder: a mistake there must not be repeated here.
 */
#pragma once

#include <sys/types.h>

#include "core/snapshot.h"

#define HOST_INSTRUCTION_BYTES 16

enum transfer {
	TRANSFER_OTHER,
	TRANSFER_CALL,
	TRANSFER_RETURN,
	TRANSFER_INDIRECT_JUMP,
	TRANSFER_UNDO_CALL, /* it replaces or drops the return address, and a return is next */
};

struct host {
	/* Whether a call moves the stack pointer, so that it never equals a live frame's CFA. */
	bool call_pushes;
	uint32_t red_zone_bytes; /* of 64-bit code */
	uint64_t breakpoint;	 /* a word that starts with a trapping instruction */
	uint64_t breakpoint_32;	 /* the same for 32-bit code */
};

extern const struct host host;

/* These two take a stopped thread, and set errno if they fail. */
bool host_read_registers(pid_t tid, struct snapshot *snapshot);
bool host_set_program_counter(pid_t tid, uint64_t address);

/* @bytes are those at the program counter of @snapshot, which may be of 32-bit code. */
enum transfer host_classify(const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES]);

/* A thread's latest exclusive load, and the store after it. All zeros is none. */
struct host_exclusive {
	uint64_t address;
	size_t size;
	uint64_t loaded;
	uint64_t stored;
	unsigned status_register; /* in which the store says whether it has failed */
	uint64_t after_store;	  /* the next instruction, while the store is being stepped */
};

/*
 * On ARM a step between an exclusive load and its store makes the store fail, and the pair would
 * repeat for ever. So this is called at each stop, and makes the store in the thread's place.
 */
void host_emulate_exclusive(pid_t tid, const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES],
			    struct host_exclusive *exclusive);

/* At the first instruction of a function or a signal handler: where it returns to, and its CFA. */
void host_describe_entry(const struct snapshot *snapshot, uint64_t *return_address, uint64_t *cfa);
