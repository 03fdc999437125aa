/* Has HotSpot's tables with only a version in them, and waits under a frame of generated code. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION 99
#endif

struct row {
	const char *owner, *name, *type;
	int32_t is_static;
	uint64_t offset;
	const void *address;
};

static const int version = VERSION;
static const struct row rows[] = {
	{ "Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &version },
	{ 0 },
};

const struct row *gHotSpotVMStructs = rows, *gHotSpotVMTypes = rows + 1;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct row);
uint64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(struct row, owner);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct row, name);
uint64_t gHotSpotVMStructEntryTypeStringOffset = offsetof(struct row, type);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct row, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset = offsetof(struct row, offset);
uint64_t gHotSpotVMStructEntryAddressOffset = offsetof(struct row, address);
uint64_t gHotSpotVMTypeEntryArrayStride = sizeof(struct row);
uint64_t gHotSpotVMTypeEntryTypeNameOffset, gHotSpotVMTypeEntrySizeOffset;

/* It calls its argument. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

static void rest(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}

int main(void)
{
	char *generated = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(generated, code, sizeof(code));
	__builtin___clear_cache(generated, generated + sizeof(code));
	((void (*)(void (*)(void)))generated)(rest);
	return 0;
}
