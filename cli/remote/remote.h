/* The near side of --adb and --ssh: starts a recorder afar, and keeps what it sends. */
#pragma once

#include "cli/record/request.h"

/* @argv is what @request was parsed from. Returns the exit status, which is the far recorder's. */
int remote_record(const struct record_request *request, int argc, char **argv);
