/* Lists the programs, libraries and debug files anywhere under a folder, with their build ids. */
#pragma once

#include "core/arena.h"
#include "core/build_id.h"
#include "core/error.h"
#include "core/vector.h"

struct indexed_file {
	struct build_id build_id;
	const char *path;
};

/* All zeros is an empty one. */
struct folder_index {
	VECTOR(struct indexed_file) files;
	struct arena paths;
};

/* Follows links to files, but not to folders, and stays on one file system. */
MUST_CHECK struct error *folder_index_read(struct folder_index *index, const char *folder,
					   struct notes *notes);
void folder_index_deinit(struct folder_index *index);
