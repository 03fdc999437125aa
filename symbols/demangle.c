#include "symbols/demangle.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "core/text.h"

/* libiberty takes stack in proportion to a name, and by itself gives up at 1,024 characters. */
#define MAX_MANGLED_SIZE (8 * KIB)

/* Back-references let a short name stand for gigabytes. */
#define MAX_DEMANGLED_SIZE (64 * KIB)

struct printer {
	struct buffer *to;
	size_t room;
	jmp_buf overflow;
};

static void add_piece(const char *piece, size_t size, void *context)
{
	struct printer *printer = context;

	if (size > printer->room)
		longjmp(printer->overflow, 1);
	printer->room -= size;
	buffer_add(printer->to, piece, size);
}

static bool try_scheme(struct buffer *to, const char *name, int options,
		       int (*scheme)(const char *, int, demangle_callbackref, void *))
{
	struct printer printer = { .to = to, .room = MAX_DEMANGLED_SIZE };
	const size_t start = to->size;

	if (setjmp(printer.overflow) == 0) {
		if (scheme(name, options, add_piece, &printer))
			return true;
	}
	to->size = start;
	return false;
}

/* Rust's older scheme is also valid C++, but for its escapes and the hash at its end. */
static bool demangle_as(struct buffer *to, const char *name, int cplus_options)
{
	size_t length = strcspn(name, "@");
	char mangled[MAX_MANGLED_SIZE];

	if ((!text_starts_with(name, "_Z") && !text_starts_with(name, "_R")) ||
	    length >= sizeof(mangled))
		return false;
	*(char *)mempcpy(mangled, name, length) = '\0';
	if (!try_scheme(to, mangled, DMGL_NO_OPTS, rust_demangle_callback) &&
	    !try_scheme(to, mangled, DMGL_NO_RECURSE_LIMIT | cplus_options,
			cplus_demangle_v3_callback))
		return false;
	buffer_text(to, name + length);
	return true;
}

bool demangle(struct buffer *to, const char *name)
{
	return demangle_as(to, name, DMGL_NO_OPTS);
}

bool demangle_with_parameters(struct buffer *to, const char *name)
{
	return demangle_as(to, name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}
