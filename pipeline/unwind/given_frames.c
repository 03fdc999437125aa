#include "pipeline/unwind/given_frames.h"

#include "unwind/abi.h"

/* Around a signal's frame, an address is not a return address. */
static bool follows_call(const struct mapping *mapping, uint64_t offset)
{
	const struct abi *abi = mapping->image ? abi_of(mapping->image->arch) : NULL;
	const struct code code = { .image = mapping->image, .end = UINT64_MAX };
	uint64_t address;

	return !abi || !image_address_of(mapping->image, offset, &address) ||
	       abi->follows_call(&code, address);
}

struct error *given_frames_make(struct catalog *catalog, const struct sample *sample,
				const struct module *kernel, struct frame **frames)
{
	bool is_unwound = sample->chain_kind == CHAIN_UNWOUND;

	for (uint32_t i = 0; i < sample->user_depth; i++) {
		bool is_return = is_unwound ? i > 0 : i >= sample->first_return;
		struct frame key = { .offset = sample->user_chain[i], .kind = FRAME_UNMAPPED };
		const struct mapping *mapping = space_find(sample->space, key.offset - is_return);

		if (key.offset & KERNEL_HALF && !is_unwound)
			key = (struct frame){ kernel, key.offset, FRAME_KERNEL };
		else if (mapping)
			key = (struct frame){ mapping->module,
					      mapping_frame_offset(mapping, key.offset),
					      mapping->kind };
		else
			TRY_ALLOC(key.module = catalog_module(catalog, MODULE_UNKNOWN, NULL));
		key.is_return = is_return;
		if (is_unwound && is_return) {
			key.method = FOUND_BY_CFI;
			key.is_return = mapping && follows_call(mapping, key.offset);
		}
		TRY_ALLOC(frames[i] = catalog_frame(catalog, &key));
	}
	return NULL;
}
