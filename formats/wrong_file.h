/* Recognises files that are often mistaken for a recording, to say what they are instead. */
#pragma once

#include "core/cursor.h"
#include "core/error.h"

/* How much of a file to show to the functions below. */
#define WRONG_FILE_START_SIZE 512

/* Fails with what the file called @name is and what to do instead, if its @start tells. */
MUST_CHECK struct error *wrong_file_refuse_known(const char *name, struct cursor start);

/* The error for a file that is not recognised at all. */
MUST_CHECK struct error *wrong_file_refuse(const char *name);
