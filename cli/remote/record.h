/* `dwprof record --adb` and `--ssh`: saves the recording that the remote machine sends. */
#pragma once

#include "cli/record/request.h"

/* @argv is what @request was parsed from. Returns the exit status, which is the agent's. */
int remote_record(const struct record_request *request, int argc, char **argv);
