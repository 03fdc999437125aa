/* Fetches files by build id from the servers in DEBUGINFOD_URLS, with libdebuginfod's cache. */
#pragma once

#include "core/build_id.h"
#include "core/error.h"

enum debuginfod_file {
	DEBUGINFOD_EXECUTABLE,
	DEBUGINFOD_DEBUG_FILE,
	DEBUGINFOD_FILE_COUNT,
};

struct debuginfod_client;

/* All zeros is one that has not started. The library is loaded on first use. */
struct debuginfod {
	bool has_started;
	struct debuginfod_client *client; /* NULL if there is nobody to ask */
	int (*find[DEBUGINFOD_FILE_COUNT])(struct debuginfod_client *client,
					   const unsigned char *id, int id_size, char **path);
	void (*end)(struct debuginfod_client *client);
};

/* Returns the path of the file in the cache, which the caller frees; or NULL. It may take long. */
char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_file file,
		       const struct build_id *id, struct notes *notes);
void debuginfod_deinit(struct debuginfod *debuginfod);
