/* Moving about in a list that is larger than the screen, and showing a document in that way. */
#pragma once

#include "annotate/document.h"

struct viewport {
	size_t cursor;
	size_t top;  /* the first line in sight */
	size_t left; /* the first column */
	bool is_cut; /* as last drawn, some line went past the right edge */
};

/* Returns whether @key is one that moves. viewport_settle() must follow. */
bool viewport_move(struct viewport *viewport, int key, size_t height);

/* Brings the cursor within @count lines, and into sight. */
void viewport_settle(struct viewport *viewport, size_t count, size_t height);

/* Shows @document until the user leaves it. It starts at the hottest line. @title is escaped. */
void pager_read(const struct document *document, const char *title);

/* The same, but Enter chooses a line. Returns false if none was chosen. */
bool pager_choose(const struct document *document, const char *title, size_t *line);
