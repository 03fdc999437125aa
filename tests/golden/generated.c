/* What the golden JIT recording is of: two generated x86-64 functions, which a perf map names. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OUTER_SIZE 11

static const unsigned char code[] = {
	0x55, 0x48, 0x89, 0xe5, 0xe8, 2,    0,	  0,	0,    0x5d, 0xc3, /* calls the next */
	0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3,	  /* counts edi down */
};

int main(void)
{
	char *start = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map || start == MAP_FAILED)
		return 1;
	memcpy(start, code, sizeof(code));
	fprintf(map, "%lx %x generated_outer\n", (unsigned long)start, OUTER_SIZE);
	fprintf(map, "%lx %zx generated_inner\n", (unsigned long)start + OUTER_SIZE,
		sizeof(code) - OUTER_SIZE);
	fclose(map);
	((void (*)(int))start)(2000000);
}
