/* Parses the command line of `dwprof record`. */
#pragma once

#include "cli/record/request.h"

/* Exits on wrong usage. */
void record_request_parse(struct record_request *request, int argc, char **argv);
void record_request_deinit(struct record_request *request);
