/* Reads the arguments of a USDT probe, which are operands in the assembler's own syntax. */
#pragma once

#include "bpf/probe.h"
#include "core/arch.h"

struct usdt_argument {
	struct probe_argument argument; /* its size is 0 if the operand was not understood */
	char symbol[256]; /* if not empty, its distance from the probe is yet to be added */
};

/* Moves @text past one argument, such as "-4@8(%rbp)" or "8@[sp, 16]". False at the end. */
bool usdt_argument_take(const char **text, enum arch arch, struct usdt_argument *result);
