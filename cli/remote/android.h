/* Finds the highest rights that an Android device gives: root's, an app's, or the shell's. */
#pragma once

#include "cli/record/request.h"
#include "cli/remote/link.h"

/* Sets up @link to run scripts with those rights, and says whether they are root's. */
MUST_CHECK struct error *android_prepare(struct link *link, const struct record_request *request,
					 bool *is_root);
