/*
 * The habit of V8's generated code that the unwinder must know. On x86-64 a baseline function does
 * not make its own frame: it sets a few registers, and calls a shared prologue that does.
 */
#pragma once

#include "unwind/extension.h"

/* Whether the function opens with such a call, and has yet to make it. */
bool v8_precedes_prologue(struct code_reader *reader, const struct location *at);

/* The shared prologue returns with a new frame record, next to its caller's own return address. */
bool v8_leave_prologue(const struct path *path, const struct abi *abi, struct rule *rule);
