/*
 * For each hexadecimal address on standard input, prints the rule that an x86-64 file's CFI
 * compiles to, in the words of `readelf --debug-dump=frames-interp`.
 */
#include <inttypes.h>

#include "unwind/cfi.h"

static const char *const names[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
				     "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "ra" };

static void print_place(const char *name, const struct place *place)
{
	printf(" %s=", name);
	if (place->kind == PLACE_UNKNOWN)
		printf("unknown");
	else if (place->expression)
		printf(place->kind == PLACE_EXPRESSION ? "vexp" : "exp");
	else if (place->base == PLACE_CFA)
		printf("%c%+d", place->kind == PLACE_AT ? 'c' : 'v', place->offset);
	else
		printf("%s%+d", names[place->base], place->offset);
}

static void print_rule(const struct rule *rule)
{
	if (rule->is_root) {
		printf(" root");
		return;
	}
	print_place("CFA", &rule->cfa);
	for (unsigned i = 0; i < rule->saved_count; i++)
		print_place(names[rule->saved[i].number], &rule->saved[i].place);
	print_place("ra", &rule->return_address);
}

static struct error *run(const char *path)
{
	const struct search_paths search = { 0 };
	OWNED(image_release) struct image *image = NULL;
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };
	char line[32];

	TRY(image_open(path, &image));
	image->search = &search;
	while (fgets(line, sizeof(line), stdin)) {
		const struct location at = { abi_of(image->arch), .cache = &cache,
					     .code.image = image,
					     .address = strtoull(line, NULL, 16) };
		struct rule rule;
		bool found;

		TRY(cfi_find(&at, &rule, &found));
		printf("%" PRIx64, at.address);
		if (found)
			print_rule(&rule);
		putchar('\n');
	}
	return NULL;
}

int main(int argc, char **argv)
{
	OWNED(error_free) struct error *error = run(argv[1]);

	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
