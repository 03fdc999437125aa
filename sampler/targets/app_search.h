/*
 * Finds the processes of an Android app in /proc.
 *
 * None is started by the app. A zygote forks each one, perhaps long before it is needed, as one of
 * its pool of unspecialized app processes (USAPs). The child takes the app's user id, and then
 * writes its name, PACKAGE or PACKAGE:ANY, over its command line.
 */
#pragma once

#include "core/map.h"
#include "sampler/options.h"

/* What a process's command line says of it. */
enum app_name {
	APP_NAME_EMPTY,	  /* it has ended, is the kernel's, or is just changing its name */
	APP_NAME_PENDING, /* it is a zygote, or a child of one that may yet become the app's */
	APP_NAME_OWN,
	APP_NAME_OTHER,
};

enum app_name app_name_of(uint32_t pid, const char *package);

/* For one who searches again and again. All zeros but for the first two fields is a new one. */
struct app_search {
	const char *package;
	struct notes *notes; /* optional: is told once of a process that this user may not sample */
	struct map sightings; /* how many searches have seen each process */
	bool has_noted;
};

struct app_finds {
	id_list own, pending;
};

/* Adds the processes that this user may sample, but none that is a key of the optional @known. */
MUST_CHECK struct error *app_search_run(struct app_search *search, const struct map *known,
					struct app_finds *finds);
void app_search_deinit(struct app_search *search);
void app_finds_deinit(struct app_finds *finds);
