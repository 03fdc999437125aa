#include "symbols/kallsyms.h"

#include <errno.h>

#include "core/stack.h"

/* The file gives no sizes. An address further than this from a start is in no function. */
#define MAX_FUNCTION_SIZE (256 * KIB)

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static struct error *add_line(struct kallsyms *kallsyms, const char *line)
{
	struct kernel_function function = { .module = MODULE_KERNEL };
	const char *name, *module;
	size_t length;
	char *rest;

	function.start = strtoull(line, &rest, 16);
	if (!function.start || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) ||
	    rest[2] != ' ')
		return NULL;
	name = rest + 3;
	length = strcspn(name, " \t\r\n");
	function.name = arena_string(&kallsyms->names, name, length);
	module = strchr(name + length, '[');
	if (module)
		function.module = arena_string(&kallsyms->names, module, strcspn(module, "\r\n"));
	TRY_ALLOC(function.name && function.module && vector_push(&kallsyms->functions, function));
	return NULL;
}

struct error *kallsyms_load(struct kallsyms *kallsyms, const char *path)
{
	OWNED(fclose) FILE *file = fopen(path, "re");
	OWNED(free) char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return error_system(errno, "cannot open %s", path);
	while (getline(&line, &capacity, file) > 0)
		TRY(add_line(kallsyms, line));
	if (ferror(file))
		return error_system(errno, "cannot read %s", path);
	vector_sort(&kallsyms->functions, vector_compare_keys);
	return NULL;
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	vector_deinit(&kallsyms->functions);
	arena_deinit(&kallsyms->names);
}

const struct kernel_function *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address)
{
	size_t rank = vector_rank(&kallsyms->functions, address);
	const struct kernel_function *function = rank ? &kallsyms->functions.items[rank - 1] : NULL;

	return function && address - function->start < MAX_FUNCTION_SIZE ? function : NULL;
}
