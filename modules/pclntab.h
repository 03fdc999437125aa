/*
 * Reads the table that a Go program keeps for its own tracebacks, and that stripping leaves: its
 * functions, their frame sizes, their lines and what was inlined into them. Go 1.18 and later.
 */
#pragma once

#include "modules/image.h"

struct pclntab;

/* The runtime's funcFlag. */
enum pclntab_flag {
	PCLNTAB_TOP_FRAME = 1 << 0, /* a traceback ends here */
	PCLNTAB_WRITES_SP = 1 << 1, /* it sets the stack pointer in a way that pcsp cannot tell */
	PCLNTAB_ASSEMBLY = 1 << 2,
};

/* Its strings live as long as the image. */
struct pclntab_function {
	uint64_t start;
	uint64_t end;
	const char *name;
	uint8_t flags; /* enum pclntab_flag */
	uint8_t id; /* the runtime's funcID: 0 unless special, and numbered anew by each release */
	size_t position; /* of its record in the table */
};

/* What an address is in the source, at the innermost level. */
struct pclntab_place {
	const char *file; /* or NULL */
	uint32_t line;
	uint32_t start_line;   /* of the innermost function; 0 before Go 1.20 */
	const char *inlined;   /* the function that was inlined here, or NULL... */
	uint64_t call_address; /* ...and an address whose place is that of the call */
};

/* Gives the table, which @image owns; or NULL if it has none. It is read once. */
MUST_CHECK struct error *pclntab_open(struct image *image, const struct pclntab **table);

bool pclntab_find(const struct pclntab *table, uint64_t address, struct pclntab_function *function);

/* From the pcsp table: how far the stack pointer is below where it was at the function's entry. */
bool pclntab_stack_delta(const struct pclntab *table, const struct pclntab_function *function,
			 uint64_t address, int32_t *delta);

struct pclntab_place pclntab_place(const struct pclntab *table,
				   const struct pclntab_function *function, uint64_t address);
