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
};

extern const struct host host;

/* These two take a stopped thread, and set errno if they fail. */
bool host_read_registers(pid_t tid, struct snapshot *snapshot);
bool host_set_program_counter(pid_t tid, uint64_t address);

/* @bytes are those at the program counter of @snapshot, which may be of 32-bit code. */
enum transfer host_classify(const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES]);

/* At the first instruction of a function or a signal handler: where it returns to, and its CFA. */
void host_describe_entry(const struct snapshot *snapshot, uint64_t *return_address, uint64_t *cfa);
