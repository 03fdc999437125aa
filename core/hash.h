/* Hashes for the containers. Nothing is ever identified by one: keys are always compared too. */
#pragma once

#include <xxhash.h>

#include "core/base.h"

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	uint64_t hash = (a + b * UINT64_C(0xc2b2ae3d27d4eb4f)) * UINT64_C(0x9e3779b97f4a7c15);

	return hash ^ (hash >> 32);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}
