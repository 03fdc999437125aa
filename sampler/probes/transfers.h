/* Lists the instructions by which control leaves the straight line of a function. */
#pragma once

#include "modules/image.h"
#include "modules/ranges.h"

enum transfer_kind {
	TRANSFER_NONE,
	TRANSFER_RETURN,
	TRANSFER_CALL,
	TRANSFER_JUMP, /* conditional or not; but no jump through the table of a switch */
};

struct transfer {
	uint64_t address;
	uint64_t next; /* the address after it */
	enum transfer_kind kind;
	bool is_conditional;
	uint64_t target; /* 0 if it is indirect */
	uint64_t slot;	 /* the fixed address that an indirect target is read from, or 0 */
};

typedef VECTOR(struct transfer) transfer_list;

/*
 * Fills the empty @transfers for the function that holds @address, and gives its @range.
 *
 * A breakpoint within an instruction, or in data, would corrupt it. So this fails with ENOEXEC if
 * the function's bounds are unknown, or if it is not plainly instructions from the one to the
 * other.
 */
MUST_CHECK struct error *transfers_list(struct image *image, uint64_t address,
					struct code_range *range, transfer_list *transfers);

/* Whether the kernel is sure to accept a uprobe on the instruction at @address. */
bool transfers_can_probe(const struct image *image, uint64_t address);

/* Whether the @size bytes at @address may begin a call with a fixed target or slot. It is quick. */
bool transfers_guess_call(enum arch arch, const uint8_t *bytes, size_t size, uint64_t address,
			  struct transfer *call);
