/*
 * Records a release app on a stock device. Only the system's simpleperf may, so that is run in the
 * place of the agent, and its perf.data is converted here.
 */
#pragma once

#include "cli/record/request.h"
#include "cli/remote/client.h"

/* For a @client that is connected. */
MUST_CHECK struct error *simpleperf_record(const struct record_request *request,
					   const struct client *client);

/* Adds the flags of `simpleperf record` that do what @request asks, as shell text; or refuses. */
MUST_CHECK struct error *simpleperf_add_flags(const struct record_request *request,
					      struct buffer *script);
