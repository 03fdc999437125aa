// about: two libraries that are mapped straight out of an APK, as Android's loader does it
// build: gcc $CFLAGS -DSTEP=first -shared -fPIC -nostdlib -Wl,-e,entry,-z,noseparate-code $PARTS/packed.c -o a.so
// build: gcc $CFLAGS -DSTEP=second -shared -fPIC -nostdlib -Wl,-e,entry,-z,separate-code $PARTS/packed.c -o b.so
// build: python3 $PARTS/apk.py base.apk lib/arm64-v8a/liba.so=a.so lib/arm64-v8a/libb.so=b.so >offsets
// build: gcc $CFLAGS $SRC -o prog && rm a.so b.so
// expect: _start;.*;main;entry;first;between;entry;second;spin
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <sys/mman.h>

#include "program.h"

typedef void entry_function(void (*next)(void));

static entry_function *inner;

/* The libraries have no relocations, so to map their segments is to load them. */
static entry_function *load(int fd, long offset)
{
	char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;

	pread(fd, &header, sizeof(header), offset);
	for (int i = 0; i < header.e_phnum; i++) {
		pread(fd, &segment, sizeof(segment), offset + header.e_phoff + i * sizeof(segment));
		long skew = segment.p_vaddr % sysconf(_SC_PAGESIZE);

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			(void)mmap(base + segment.p_vaddr - skew, segment.p_filesz + skew,
				   PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd,
				   offset + segment.p_offset - skew);
	}
	return (entry_function *)(base + header.e_entry);
}

static long busy_ms;

FRAME void spin(void)
{
	burn(busy_ms);
}

FRAME void between(void)
{
	inner(spin);
	clobber_frame_pointer();
}

int main(int argc, char **argv)
{
	int folder = open(dirname(argv[0]), O_PATH), fd = openat(folder, "base.apk", O_RDONLY);
	char offsets[64] = "", *rest;
	entry_function *outer;

	read(openat(folder, "offsets", O_RDONLY), offsets, sizeof(offsets) - 1);
	outer = load(fd, strtol(offsets, &rest, 10));
	inner = load(fd, strtol(rest, NULL, 10));
	close(fd);
	busy_ms = getenv("FOR_EVER") ? 1000000 : BUSY_MS;
	if (getenv("FOR_EVER"))
		ready();
	outer(between);
}
