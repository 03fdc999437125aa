/*
 * Up to 3.10 a code object has only its plain name, and a frame does not point to its function. So
 * a method's function is looked for in the classes of its module, in the live process. A function
 * that has been found has the qualified names of those that it defines among its constants.
 */
#pragma once

#include "core/map.h"
#include "runtimes/python/objects.h"

/* All zeros but for @objects is an empty one. */
struct qualified_names {
	struct python_objects *objects;
	struct map by_code; /* what is known of each code object, by its address */
	struct map members; /* lists of a module's and its classes' values, by their names */
	struct map listed;  /* the shape that each dictionary had when its members were listed */
	struct map kinds;   /* of objects, by their types */
	struct arena arena;
	size_t item_count;   /* in that */
	unsigned reads_left; /* in this sample */
};

void qualified_names_begin(struct qualified_names *names);

/* Replaces the plain @name of @code, if the qualified one is found. Ask about callers first. */
MUST_CHECK struct error *qualified_names_find(struct qualified_names *names,
					      const struct python_code *code,
					      char name[PYTHON_TEXT_SIZE]);
void qualified_names_deinit(struct qualified_names *names);
