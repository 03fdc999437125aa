/* Feeds made events to a summary and a profile, and renders views of them. */
#pragma once

#include "report/summary.h"
#include "report/view_format.h"
#include "tests/support/unit.h"

struct made {
	struct catalog catalog;
	struct stage *summary;
	struct stage *profile;
	struct event next; /* the next sample, but for its frames and period */
	struct view_options options;
	bool is_comparison;
	struct buffer text;
	struct notes notes;
	struct buffer noted;
};

/* Samples start out whole, of the event "cpu-clock", in thread 10 of process 10, called "app". */
struct made *made_new(void);
struct made *made_with(struct profile_options options);
void made_free(struct made *made);
DEFINE_OWNED(struct made, made_free)

/* Begins another recording, again of "cpu-clock". */
void made_recording(struct made *made);
void made_trigger_of(struct made *made, struct trigger trigger);
void made_trigger(struct made *made, uint32_t id, const char *name);
void made_thread(struct made *made, uint32_t pid, uint32_t tid, const char *comm);

/* The frame of "function" or "function@module". The module is /bin/app unless given. */
struct frame *made_frame(struct made *made, const char *word);
struct frame *made_nameless_frame(struct made *made, const char *path, uint64_t offset);

/* @stack is the words of frames, the outermost first, with spaces between. */
void made_sample(struct made *made, const char *stack, uint64_t period);

/* @frames has the leaf first. */
void made_sample_of(struct made *made, struct frame *const *frames, uint32_t depth,
		    uint64_t period);

/* These return text that is valid until the next call. */
const char *made_view(struct made *made, const char *format);
/*
 * The text view's rows, with these arguments of -s and -g, without the lines that start with '#'.
 */
const char *made_rows(struct made *made, const char *sort, const char *graph);

#define assert_holds(text, part)                                                           \
	do {                                                                               \
		const char *text_ = (text);                                                \
		ck_assert_msg(strstr(text_, part), "no \"%s\" in:\n%.3000s", part, text_); \
	} while (0)
