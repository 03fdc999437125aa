#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "core/text.h"

static void add_piece(const char *piece, size_t size, void *to)
{
	buffer_add(to, piece, size);
}

bool demangle(struct buffer *to, const char *name)
{
	size_t start = to->size;

	if (text_starts_with(name, "_Z") &&
	    cplus_demangle_v3_callback(name, DMGL_NO_OPTS, add_piece, to))
		return true;
	to->size = start;
	return false;
}
