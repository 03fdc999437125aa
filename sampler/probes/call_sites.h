/* Tells the BPF programs where a function's arguments and its return address are. */
#pragma once

#include "bpf/calls.h"
#include "sampler/probes/probe.h"

/* Which of a function's parameters is which, counting from 1; 0 if it has no such one. */
struct call_signature {
	uint8_t block;
	uint8_t count;
	uint8_t size;
	uint8_t block_place;
	uint8_t result; /* the one that it will return */
};

/*
 * Gives the instruction at @address one more @role in @probe. @signature is for a function's first
 * instruction, or a jump to that, and may be NULL.
 */
MUST_CHECK struct error *call_sites_add(struct probe *probe, struct image *image, uint64_t address,
					enum call_role role,
					const struct call_signature *signature);
