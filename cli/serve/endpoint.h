/* The one route of `serve`, which answers as Go's net/http/pprof does. */
#pragma once

#include <stdatomic.h>

#include "cli/serve/access.h"
#include "cli/serve/http.h"
#include "report/export/pprof_limits.h"
#include "sampler/options.h"

#define ENDPOINT_PATH "/debug/pprof/profile"

struct endpoint {
	struct http_server server;
	const struct sampler_options *sampler;
	struct access access;
	uint32_t max_seconds;
	uint32_t max_requests;
	struct pprof_limits limits;
	int stop_fd; /* cuts the profiles under way short */
	atomic_uint requests;
};

/* The answer function of an endpoint's server. */
void endpoint_answer(struct http_server *server, const struct http_request *request,
		     struct http_reply *reply);
