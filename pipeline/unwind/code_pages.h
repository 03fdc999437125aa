/* The pages of anonymous code that the unwinder has asked for, from live targets or a file. */
#pragma once

#include "core/map.h"
#include "core/stage.h"
#include "pipeline/unwind/recorded_cfi.h"
#include "unwind/code.h"

struct code_pages {
	struct code_source source;
	bool is_live;
	uint32_t pid;	       /* the process that @source reads: its owner sets this... */
	uint32_t tid;	       /* ...and one of its threads that is running */
	const struct jit *jit; /* ...and what it has said of its code, or NULL... */
	uint64_t time_ns;      /* ...and the moment of interest */
	struct map pages;
	VECTOR(struct code_page *) fetched;
	struct recorded_cfi cfi;
};

void code_pages_init(struct code_pages *pages, bool is_live);
void code_pages_deinit(struct code_pages *pages);

/* From now on, each page is read anew when it is asked for. */
void code_pages_expire(struct code_pages *pages);

/* The same for some whole pages of the present process. */
void code_pages_expire_range(struct code_pages *pages, uint64_t start, uint64_t end);

/* Whether the copy is as a sample found some @code. If not, it may be older or newer. */
bool code_pages_match(struct code_pages *pages, const struct code_event *code);
void code_pages_patch(struct code_pages *pages, const struct code_event *code);

/* Whether the page of @address was copied before any code was written there. */
bool code_pages_are_blank(const struct code_pages *pages, uint64_t address);

/* Keeps the pages or the CFI of an EVENT_CODE. */
MUST_CHECK struct error *code_pages_add(struct code_pages *pages, const struct event *event);

/* Passes on an EVENT_CODE for each page that was fetched, and CFI used, since the last call. */
MUST_CHECK struct error *code_pages_announce(struct code_pages *pages, uint64_t time_ns,
					     struct stage *stage);
