#include "symbols/kallsyms.h"

#include <errno.h>
#include <string.h>

#include "core/number.h"
#include "core/stack.h"
#include "core/text.h"

/* The file gives no sizes. An address further than this from a start is in no function. */
#define MAX_FUNCTION_SIZE (256 * KIB)

/* Before Linux 6.15 the per-CPU offsets come first, and one or two of those are 0. */
#define ZEROS_WHEN_HIDDEN 64

#define HASH_DIGITS 32

size_t kallsyms_plain_length(const char *name, size_t length)
{
	const char *dollar = memchr(name, '$', length);

	return dollar && dollar != name && name + length == dollar + 1 + HASH_DIGITS &&
			       strspn(dollar + 1, "0123456789abcdef") == HASH_DIGITS
		       ? (size_t)(dollar - name)
		       : length;
}

static bool is_called(const char *name, size_t length, const char *wanted)
{
	return length == strlen(wanted) && text_starts_with(name, wanted);
}

/* Some have the type of code, but mark where it ends, or where data lies within it. */
static bool is_function(char type, const char *name, size_t length)
{
	return strchr("tTwW", type) && name[0] != '$' && !is_called(name, length, "_etext") &&
	       !is_called(name, length, "_einittext");
}

static uint64_t last_start(const struct kallsyms *kallsyms)
{
	size_t count = kallsyms->functions.count;

	return count ? kallsyms->functions.items[count - 1].start : 0;
}

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static struct error *add_line(struct kallsyms *kallsyms, const char *line)
{
	struct kernel_function function = { .module = MODULE_KERNEL,
					    .order = kallsyms->functions.count };
	const char *rest = line, *name, *module;
	size_t length;

	if (!number_take_hex(&rest, &function.start) || rest[0] != ' ' || !rest[1] ||
	    rest[2] != ' ')
		return NULL;
	name = rest + 3;
	length = strcspn(name, " \t\r\n");
	module = strchr(name + length, '[');
	if (module || function.start < last_start(kallsyms))
		kallsyms->is_in_order = false;
	if (function.start && is_function(rest[1], name, length)) {
		function.name =
			arena_string(&kallsyms->names, name, kallsyms_plain_length(name, length));
		if (module)
			function.module =
				arena_string(&kallsyms->names, module, strcspn(module, "\r\n"));
		TRY_ALLOC(function.name && function.module);
	}
	TRY_ALLOC(vector_push(&kallsyms->functions, function));
	return NULL;
}

static int compare_functions(const void *left, const void *right)
{
	const struct kernel_function *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

/* Modules and BPF programs come last, and can lie below the kernel as well as above it. */
static bool has_enough(const struct kallsyms *kallsyms, uint64_t address)
{
	return kallsyms->is_in_order && address < last_start(kallsyms) &&
	       kallsyms_find(kallsyms, address);
}

static struct error *close_file(struct kallsyms *kallsyms)
{
	OWNED(fclose) FILE *file = TAKE(kallsyms->file);

	if (ferror(file))
		return error_system(errno, "cannot read the kernel's symbols");
	if (!kallsyms->is_in_order)
		vector_sort(&kallsyms->functions, compare_functions);
	kallsyms->is_hidden = !last_start(kallsyms);
	return NULL;
}

static struct error *read_line(struct kallsyms *kallsyms)
{
	if (getline(&kallsyms->line, &kallsyms->line_capacity, kallsyms->file) <= 0)
		return close_file(kallsyms);
	return add_line(kallsyms, kallsyms->line);
}

struct error *kallsyms_need(struct kallsyms *kallsyms, uint64_t address)
{
	bool is_enough = has_enough(kallsyms, address);

	while (kallsyms->file && !is_enough) {
		bool was_below = last_start(kallsyms) <= address;

		TRY(read_line(kallsyms));
		is_enough = was_below && has_enough(kallsyms, address);
	}
	return NULL;
}

struct error *kallsyms_open(struct kallsyms *kallsyms, const char *path)
{
	kallsyms->is_in_order = true;
	kallsyms->file = fopen(path, "re");
	if (!kallsyms->file)
		return error_system(errno, "cannot open %s", path);
	while (kallsyms->file && !last_start(kallsyms))
		TRY(kallsyms->functions.count < ZEROS_WHEN_HIDDEN ? read_line(kallsyms)
								  : close_file(kallsyms));
	return NULL;
}

struct error *kallsyms_load(struct kallsyms *kallsyms, const char *path)
{
	TRY(kallsyms_open(kallsyms, path));
	return kallsyms_need(kallsyms, UINT64_MAX);
}

struct error *kallsyms_parse(struct kallsyms *kallsyms, void *text, size_t size)
{
	TRY_ALLOC(kallsyms->file = fmemopen(text, size, "r"));
	return kallsyms_need(kallsyms, UINT64_MAX);
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	fclose_cleanup(&kallsyms->file);
	free(kallsyms->line);
	vector_deinit(&kallsyms->functions);
	arena_deinit(&kallsyms->names);
	*kallsyms = (struct kallsyms){ 0 };
}

/* Of the names at one address perf shows the last, such as "__x64_sys_getpid". */
const struct kernel_function *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address)
{
	const struct kernel_function *all = kallsyms->functions.items;
	size_t rank = vector_rank(&kallsyms->functions, address);

	if (!rank || address - all[rank - 1].start >= MAX_FUNCTION_SIZE)
		return NULL;
	while (rank > 1 && !all[rank - 1].name && all[rank - 2].start == all[rank - 1].start)
		rank--;
	return all[rank - 1].name ? &all[rank - 1] : NULL;
}
