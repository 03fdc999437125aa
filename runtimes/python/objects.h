/* Reads objects that a sample does not bring: from the build's file, or from the live process. */
#pragma once

#include "core/arena.h"
#include "runtimes/python/build.h"
#include "runtimes/python/capture.h"

/* In UTF-8, with the NUL. */
#define PYTHON_TEXT_SIZE (2 * PYTHON_MAX_TEXT + 1)

struct python_objects {
	const struct python_build *build;
	const struct image *image; /* or NULL */
	uint64_t bias;		   /* from the file's addresses to the process's */
	struct runtime_memory *memory;
	struct arena copies; /* which last for one sample */
};

/* A word of the live process, or 0. */
uint64_t python_objects_word(struct python_objects *objects, uint64_t address);

/* Gives @text, which has only its address, its characters, if they can be read. */
MUST_CHECK struct error *python_objects_read_text(struct python_objects *objects,
						  struct python_object *text);

/* Gives @code what the walker could not read of it, since a page was not resident. */
MUST_CHECK struct error *python_objects_complete(struct python_objects *objects,
						 struct python_code *code);

/* Converts a string that has its bytes. */
void python_text_to_utf8(const struct python_object *text, char to[PYTHON_TEXT_SIZE]);
