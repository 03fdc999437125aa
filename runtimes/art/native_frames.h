/*
 * What the native frames of an ART process are: its machinery, or methods that it has compiled.
 * This goes by names alone, so that it serves for simpleperf's files too, which come without
 * binaries.
 */
#pragma once

#include "runtimes/runtime.h"

/* These are operations of struct runtime. */
bool native_frames_is_art_file(const char *path);
enum machinery native_frames_find_machinery(const struct runtime_build *build,
					    const struct frame *frame);
MUST_CHECK struct error *native_frames_translate(struct catalog *catalog, struct frame *frame,
						 struct frame **own);
