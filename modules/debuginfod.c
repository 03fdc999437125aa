#include "modules/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

#define LIBRARY "libdebuginfod.so.1"

#ifdef WITHOUT_DEBUGINFOD
static void load(struct debuginfod *debuginfod, struct notes *notes)
{
	notes_add(notes, "DEBUGINFOD_URLS is not used: this dwprof was built without debuginfod");
}
#else
/* It brings libcurl and its TLS libraries, which take milliseconds to load and never unload. */
static void load(struct debuginfod *debuginfod, struct notes *notes)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	struct debuginfod_client *(*begin)(void);

	if (!library) {
		notes_add(notes, "DEBUGINFOD_URLS is not used: %s", dlerror());
		return;
	}
	begin = dlsym(library, "debuginfod_begin");
	debuginfod->end = dlsym(library, "debuginfod_end");
	debuginfod->find[DEBUGINFOD_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
	debuginfod->find[DEBUGINFOD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
	if (begin && debuginfod->end && debuginfod->find[DEBUGINFOD_EXECUTABLE] &&
	    debuginfod->find[DEBUGINFOD_DEBUG_FILE])
		debuginfod->client = begin();
}
#endif

char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_file file,
		       const struct build_id *id, struct notes *notes)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	char text[BUILD_ID_TEXT_SIZE], *path = NULL;
	int fd;

	if (id->is_hash || !id->size)
		return NULL;
	if (!debuginfod->has_started && urls && urls[0])
		load(debuginfod, notes);
	debuginfod->has_started = true;
	if (!debuginfod->client)
		return NULL;
	fd = debuginfod->find[file](debuginfod->client, id->bytes, id->size, &path);
	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (fd == -EFBIG) {
		notes_add(notes,
			  "build %s has a file over DEBUGINFOD_MAXSIZE, which is not fetched",
			  build_id_text(id, text));
	} else if (fd != -ENOENT) {
		/* A server that is down would cost its time-out again for every module. */
		notes_add(notes, "the servers in DEBUGINFOD_URLS are not asked again: %s",
			  strerror(-fd));
		debuginfod_deinit(debuginfod);
	}
	return NULL;
}

void debuginfod_deinit(struct debuginfod *debuginfod)
{
	if (debuginfod->client)
		debuginfod->end(TAKE(debuginfod->client));
}
