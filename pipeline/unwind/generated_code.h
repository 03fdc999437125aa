/*
 * Keeps the unwinder's view of generated code fresh. A JIT compiler may rewrite its code at any
 * time, so the copied pages, and the rules that were made from them, expire: after a while, or as
 * soon as a sample shows that the code has changed.
 */
#pragma once

#include "pipeline/unwind/code_pages.h"
#include "unwind/unwinder.h"

/* The owner initialises the pages and sets the unwinder, which reads from them. */
struct generated_code {
	struct code_pages pages;
	struct unwinder *unwinder;
	uint64_t expiry_ns;
	uint64_t cleared_ns;
};

/* Before a sample is unwound, and with its user stack afterwards. */
void generated_code_prepare(struct generated_code *self, const struct event *event);
void generated_code_review(struct generated_code *self, const struct stack *stack);

/* Takes the pages of a recording's EVENT_CODE. */
MUST_CHECK struct error *generated_code_add(struct generated_code *self, const struct event *event);
