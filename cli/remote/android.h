/* Finds the most that an Android device allows: root, a debuggable app's rights, or the shell's. */
#pragma once

#include "cli/record/request.h"
#include "cli/remote/link.h"

/* Sets up @link to run scripts with those rights, and says whether they are root's. */
MUST_CHECK struct error *android_prepare(struct link *link, const struct record_request *request,
					 bool *is_root);
