/* Profiles that were saved as text: what `perf script` prints, and folded stacks. */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "core/stream.h"

/*
 * Gives the text's events to @stage, without finishing it. Samples come with their thread's name
 * and a named stack, so they need no other stage. Lines that make no sense are counted in a note.
 */
MUST_CHECK struct error *text_read(struct input *input, struct catalog *catalog,
				   struct stage *stage, struct notes *notes);

/* Whether a file that starts with these bytes can be text at all. It looks at this many. */
#define TEXT_START_SIZE 16
bool text_could_start(struct cursor start);
