/* The options of `dwprof top`, as parsed. */
#pragma once

#include "cli/remote/options.h"
#include "pipeline/replay/filter.h"
#include "report/recent.h"
#include "report/selection.h"
#include "report/view.h"
#include "sampler/options.h"

struct top_request {
	struct sampler_options sampler;
	struct remote_options remote;
	char **command; /* or NULL */
	uint64_t duration_ns;
	struct recent_options recent;
	struct filter_options filter;
	struct selection selection;
	struct view_options view;
	size_t entries; /* the most rows in a printed table */
	bool wants_text;
};

/* Exits on wrong usage. The caller frees it with sampling_deinit(). */
void top_request_parse(struct top_request *request, int argc, char **argv);
