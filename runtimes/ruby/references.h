/* Lists the addresses that a function's code has in it. That finds variables without symbols. */
#pragma once

#include "modules/image.h"

#define RUBY_MAX_REFERENCES 64

struct ruby_addresses {
	size_t count;
	uint64_t items[RUBY_MAX_REFERENCES];
};

/* They are in the order of the code. It is not decoded, so some may be no addresses at all. */
struct ruby_references {
	struct ruby_addresses data, callees;
};

/* Adds those in the first @size bytes at @function. If @size is 0, a small function's is taken. */
void ruby_references_add(struct ruby_references *references, const struct image *image,
			 uint64_t function, uint64_t size);
