/* What libFuzzer calls. --target=NAME picks the target: libFuzzer leaves such flags alone. */
#include "tests/fuzz/targets.h"

#define FLAG "--target="
#define WINDOW_SIZE 32

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	const char *name = "";

	for (int i = 1; i < *argc; i++) {
		if (strncmp((*argv)[i], FLAG, strlen(FLAG)) == 0)
			name = (*argv)[i] + strlen(FLAG);
	}
	for (target = fuzz_targets; target->name; target++) {
		if (strcmp(target->name, name) == 0)
			return 0;
	}
	fputs("Name a target:", stderr);
	for (target = fuzz_targets; target->name; target++)
		fprintf(stderr, " %s", target->name);
	fputs("\n", stderr);
	exit(EXIT_FAILURE);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	error_free(target->run(cursor_over(bytes, size)));
	return 0;
}

/* Most changes stay within a small window, and leave all else where it is. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
	unsigned odds = target->has_offsets ? 16 : 2;

	if (size <= WINDOW_SIZE || size > max_size || seed % odds == 0)
		return LLVMFuzzerMutate(bytes, size, max_size);
	LLVMFuzzerMutate(bytes + seed / odds % (size - WINDOW_SIZE + 1), WINDOW_SIZE, WINDOW_SIZE);
	return size;
}
