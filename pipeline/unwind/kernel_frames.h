/* Makes frames of the addresses in a sample's kernel chain. */
#pragma once

#include "modules/space.h"

/* All zeros but for the catalog is a new one. */
struct kernel_frames {
	struct catalog *catalog;
	const struct module *kernel;
	struct space *space; /* NULL unless the source tells where the kernel's code is */
	uint64_t last_tag;
	uint64_t signature_bits; /* the bits to set, to strip an address of its signature */
	VECTOR(struct frame *) frames;
};

/* Takes note of the header, and of the kernel's mappings. */
MUST_CHECK struct error *kernel_frames_follow(struct kernel_frames *self,
					      const struct event *event);

/* Puts them before the frames of the sample's stack, whose array then lasts until the next call. */
MUST_CHECK struct error *kernel_frames_prepend(struct kernel_frames *self, struct sample *sample);
void kernel_frames_deinit(struct kernel_frames *self);
