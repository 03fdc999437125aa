/* Recognises by their bytes the few pieces of x86-64 code that break the calling convention. */
#pragma once

#include "unwind/analysis/code_reader.h"

/* Makes the rule for a signal trampoline, the end of setcontext, or what follows a clone. */
bool x86_64_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			      struct rule *rule);

/* Whether the jump at @address, through @slot, is the one from the PLT to the dynamic linker. */
bool x86_64_is_lazy_binding(struct code_reader *reader, uint64_t address, uint64_t slot);

/* Whether the branch at @address repeats until the stack pointer has come down to r11. */
bool x86_64_ends_probe_loop(struct code_reader *reader, uint64_t address);

/*
 * A retpoline jumps by way of a return. It calls a few bytes ahead, past a trap for speculation,
 * replaces or drops the address that this has pushed, and returns. These say whether the call that
 * ends at @next is that one, and whether the instruction at @address runs with its address pushed.
 */
bool x86_64_starts_retpoline(struct code_reader *reader, uint64_t next, uint64_t target);
bool x86_64_ends_retpoline(struct code_reader *reader, uint64_t address);

/* Whether the instruction is one of the three with which libgcc enters an exception's handler. */
bool x86_64_enters_handler(struct code_reader *reader, uint64_t address);
