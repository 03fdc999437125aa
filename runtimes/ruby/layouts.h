/* The versions of Ruby that are known. Their 64-bit builds have one layout on every machine. */
#pragma once

#include "core/base.h"
#include "runtimes/ruby/walker.h"

struct ruby_version {
	uint8_t major, minor;
	struct ruby_layout layout;
};

/* From the oldest to the newest, and then one of zeros. */
extern const struct ruby_version ruby_versions[];
