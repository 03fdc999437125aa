#include "unwind/arm/sigpage.h"

#include "core/snapshot.h"

/* Each is "mov r7, NUMBER; svc NUMBER". */
static const uint32_t trampolines[] = {
	0xe3a07077, 0xef000077, /* sigreturn, in ARM code */
	0xdf772777,		/* and in Thumb */
	0xe3a070ad, 0xef0000ad, /* rt_sigreturn */
	0xdfad27ad,		/* and in Thumb */
	0xe7fddef1,		/* an undefined instruction fills the rest */
};

static size_t read_sigpage(struct code_source *source, uint64_t address, void *to, size_t size)
{
	size_t offset = MIN(address % SNAPSHOT_PAGE_SIZE, sizeof(trampolines));

	size = MIN(size, sizeof(trampolines) - offset);
	memcpy(to, (const uint8_t *)trampolines + offset, size);
	return size;
}

struct code_source *arm_sigpage_source(void)
{
	static const struct code_source source = { read_sigpage };

	return (struct code_source *)&source;
}

bool arm_sigpage_is_at_end(const struct code *code, uint64_t address)
{
	return code->source == arm_sigpage_source() &&
	       address % SNAPSHOT_PAGE_SIZE == sizeof(trampolines) - sizeof(*trampolines);
}
