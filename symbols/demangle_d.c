#include "symbols/demangle_d.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "core/cleanup.h"
#include "core/text.h"

#define THUNK_PREFIX "_DTi"

/* Of the bound that is_small_enough() works out, which is far above the true size. */
#define MAX_EXPANDED_SIZE (16 * MIB)

static _Thread_local jmp_buf *on_no_memory;

/* These two take the place of libiberty's own, which would end the process without memory. */
void *xrealloc(void *memory, size_t size)
{
	memory = realloc(memory, size ?: 1);
	if (!memory)
		longjmp(*on_no_memory, 1);
	return memory;
}

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

static char *try_demangle(const char *name)
{
	jmp_buf failure;
	char *volatile text = NULL;

	on_no_memory = &failure;
	if (setjmp(failure) == 0)
		text = dlang_demangle(name, DMGL_DLANG);
	on_no_memory = NULL;
	return text;
}

/* "Back references" in D's ABI: a number in base 26, whose last digit is in lower case. */
static size_t read_distance(const char *digits, size_t limit)
{
	size_t distance = 0;

	for (; isupper((uint8_t)*digits) && distance <= limit; digits++)
		distance = distance * 26 + (*digits - 'A');
	if (!islower((uint8_t)*digits))
		return 0;
	distance = distance * 26 + (*digits - 'a');
	return distance <= limit ? distance : 0;
}

/*
 * A type can refer to earlier ones, so that a short name stands for gigabytes, and libiberty cannot
 * be stopped midway. A reference expands to no more than all that lies between its target and
 * itself. One to an identifier, which starts with a digit, does not nest.
 */
static bool is_small_enough(const char *name)
{
	size_t length = strlen(name);
	OWNED(free) size_t *size_before = calloc(length + 1, sizeof(*size_before));

	for (size_t i = 0; size_before && i < length; i++) {
		size_t target = i - (name[i] == 'Q' ? read_distance(name + i + 1, i) : 0);

		size_before[i + 1] = size_before[i] + 1;
		if (!isdigit((uint8_t)name[target]))
			size_before[i + 1] += size_before[i] - size_before[target];
		if (size_before[i + 1] > MAX_EXPANDED_SIZE)
			return false;
	}
	return size_before;
}

/* The parameters are the last parentheses, unless those are a template's: "name!(int)". */
static size_t length_without_parameters(const char *text)
{
	const char *at = strrchr(text, ')');

	if (!at || strchr(at, '.'))
		return strlen(text);
	for (int depth = 0; at > text; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			break;
	}
	return at > text && at[-1] != '!' ? (size_t)(at - text) : strlen(text);
}

/* gdc names a method's thunk "_DTi", an offset in the object, and the method's symbol. */
static const char *skip_thunk_prefix(const char *name)
{
	if (!text_starts_with(name, THUNK_PREFIX))
		return name;
	name += strlen(THUNK_PREFIX);
	return name + strspn(name, "0123456789");
}

/* libiberty reads a parameter that is "scope return" ("MNk"), but not "return scope" ("NkM"). */
static char *demangle_whole(char *name)
{
	char *text = try_demangle(name);

	if (text)
		return text;
	for (char *at = name; (at = strstr(at, "NkM"));)
		at = mempcpy(at, "MNk", strlen("MNk"));
	return try_demangle(name);
}

bool demangle_d(struct buffer *to, const char *name, bool with_parameters, size_t max_size)
{
	const char *function = skip_thunk_prefix(name);
	/* gcc adds a suffix such as ".part.0" to a copy of a function. */
	OWNED(free) char *bare = strndup(function, strcspn(function, "."));
	OWNED(free) char *text = NULL;

	if (bare && is_small_enough(bare))
		text = demangle_whole(bare);
	if (!text || strlen(text) > max_size)
		return false;
	buffer_text(to, function == name ? "" : "thunk to ");
	buffer_add(to, text, with_parameters ? strlen(text) : length_without_parameters(text));
	return true;
}
