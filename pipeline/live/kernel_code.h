/* Tells from their names what part a few of the kernel's functions play in a wait. */
#pragma once

#include "core/map.h"
#include "symbols/namer.h"

enum code_kind {
	CODE_OTHER = 1,
	CODE_TRACER,
	CODE_INTERRUPT_ENTRY,
	CODE_FIRST_WAIT, /* the rest are ways to wait */
	CODE_FUTEX_WAIT = CODE_FIRST_WAIT,
	CODE_FUTEX_VECTOR_WAIT, /* futex_waitv(2) */
	CODE_UNINTERRUPTIBLE_WAIT,
	CODE_INTERRUPTIBLE_WAIT, /* it shares its name's start, or its callees, with such a wait */
};

/* It must not move. */
struct kernel_code {
	struct namer namer;
	struct catalog names; /* its own, so that no sink meets these symbols */
	struct map kinds;     /* by return address */
	uint64_t kernel_ones; /* the bits to set, to strip an address of its signature */
};

void kernel_code_init(struct kernel_code *code, const char *kallsyms_path);
void kernel_code_deinit(struct kernel_code *code);

/* @address is a return address. */
MUST_CHECK struct error *kernel_code_classify(struct kernel_code *code, uint64_t address,
					      enum code_kind *kind);
