/* Lists libraries in the order in which the dynamic loader would come to them: see ld.so(8). */
#pragma once

#include "modules/image.h"

/* Gets the path of what may be a library. */
typedef struct error *loader_visitor(void *context, const char *path, bool *is_done);

/* For @program, which may be NULL, if it were started with dwprof's own environment. */
MUST_CHECK struct error *loader_search(const struct image *program, loader_visitor *visit,
				       void *context);

/*
 * What is loaded along with @image, each as a path or a bare name: a program's interpreter and what
 * dwprof's own environment preloads, and then the libraries that it says it needs.
 */
MUST_CHECK struct error *loader_list_needed(const struct image *image, loader_visitor *visit,
					    void *context);

/* Only the system's libraries, in the root of process @pid. */
MUST_CHECK struct error *loader_search_system(uint32_t pid, loader_visitor *visit, void *context);
