/* Says what a file is that dwprof does not read, for those that get mixed up with a recording. */
#pragma once

#include "core/cursor.h"
#include "core/error.h"

/* How much of a file to show to the functions below. */
#define WRONG_FILE_START_SIZE 512

/* Fails with what the file called @name is and what to do instead, if its @start tells. */
MUST_CHECK struct error *wrong_file_refuse_known(const char *name, struct cursor start);

/* For a file that is none of those either. */
MUST_CHECK struct error *wrong_file_refuse(const char *name);
