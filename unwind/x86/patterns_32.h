/* Recognises by their bytes the few pieces of 32-bit x86 code that break the calling convention. */
#pragma once

#include "unwind/analysis/code_reader.h"

/* How far the sigcontext is above the stack pointer when a handler has returned, in each frame. */
#define X86_SIGCONTEXT 4
#define X86_RT_SIGCONTEXT 160

/* The stack pointer is @offset below <asm/sigcontext.h>'s sigcontext_32. Returns true. */
bool x86_make_signal_rule(struct rule *rule, int offset);

/* Makes the rule for a signal trampoline, the end of setcontext, or what follows a clone. */
bool x86_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			   struct rule *rule);

/* Whether the instruction is one of the three with which libgcc enters an exception's handler. */
bool x86_enters_handler(struct code_reader *reader, uint64_t address);
