/* The stage behind --proguard-mapping. It comes after naming. */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"

#define PROGUARD_MAX_FILES 16

struct proguard_paths {
	const char *items[PROGUARD_MAX_FILES];
	size_t count;
};

/* Reads the files. @notes is told if they have changed no name. */
MUST_CHECK struct error *proguard_stage_new(const struct proguard_paths *paths,
					    struct catalog *catalog, struct notes *notes,
					    struct stage **stage);
