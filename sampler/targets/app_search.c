#include "sampler/targets/app_search.h"

#include <errno.h>
#include <fcntl.h>

#include "core/text.h"
#include "core/text_file.h"
#include "sampler/targets/proc.h"

/* The processes of the first search count as seen this often, since few of them are new. */
#define FIRST_SIGHTINGS 256

/* ActivityThread.main() takes the last of these until it is told which app it is to run. */
static bool is_pending(const char *name)
{
	static const char *const names[] = { "zygote", "zygote64", "usap32", "usap64",
					     "<pre-initialized>" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return text_ends_with(name, "_zygote"); /* WebView's, or that of an app's services */
}

enum app_name app_name_of(uint32_t pid, const char *package)
{
	OWNED(free) char *name = text_file_read("/proc/%u/cmdline", pid);

	if (!name || !*name)
		return APP_NAME_EMPTY;
	if (strcspn(name, ":") == strlen(package) && text_starts_with(name, package))
		return APP_NAME_OWN;
	return is_pending(name) ? APP_NAME_PENDING : APP_NAME_OTHER;
}

/* The kernel makes the same check as for a perf event. Returns 0 or an errno. */
static int try_access(uint32_t pid)
{
	OWNED(close) int fd = -1;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? errno : 0;
}

/* Sets @sightings back to 0 for a process that is worth a look at every search. */
static struct error *examine(struct app_search *search, uint32_t pid, uint64_t *sightings,
			     struct app_finds *finds)
{
	enum app_name name = app_name_of(pid, search->package);
	int refusal;

	if (name != APP_NAME_OWN && name != APP_NAME_PENDING)
		return NULL;
	*sightings = 0;
	refusal = try_access(pid);
	if (!refusal) {
		TRY_ALLOC(vector_push(name == APP_NAME_OWN ? &finds->own : &finds->pending, pid));
	} else if (refusal == EACCES && name == APP_NAME_OWN && !search->has_noted) {
		notes_add(search->notes,
			  "process %u of %s is left out: this user may not sample it", pid,
			  search->package);
		search->has_noted = true;
	}
	return NULL;
}

/* A process seldom changes its name once it is old, so each is read at doubling intervals. */
struct error *app_search_run(struct app_search *search, const struct map *known,
			     struct app_finds *finds)
{
	CLEANUP(map_deinit) struct map before = search->sightings;
	CLEANUP(vector_deinit) id_list all = { 0 };

	search->sightings = (struct map){ 0 };
	TRY(proc_list_processes(&all));
	vector_for_each(pid, &all) {
		uint64_t sightings = before.count ? map_get_number(&before, *pid) : FIRST_SIGHTINGS;

		if (known && map_get_number(known, *pid))
			continue;
		if (!(sightings & (sightings - 1)) && *pid != (uint32_t)getpid())
			TRY(examine(search, *pid, &sightings, finds));
		TRY_ALLOC(map_set_number(&search->sightings, *pid, sightings + 1));
	}
	return NULL;
}

void app_search_deinit(struct app_search *search)
{
	map_deinit(&search->sightings);
}

void app_finds_deinit(struct app_finds *finds)
{
	vector_deinit(&finds->own);
	vector_deinit(&finds->pending);
}
