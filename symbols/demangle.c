#include "symbols/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "core/text.h"
#include "symbols/demangle_d.h"
#include "symbols/fold_label.h"

/* Android's dynamic linker has this before each of its symbols. */
#define BIONIC_LINKER_PREFIX "__dl_"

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

/* The byte that "$2b" stands for, or 0. */
static uint8_t ocaml_escape(const char *at)
{
	if (at[0] != '$' || !isxdigit((uint8_t)at[1]) || !isxdigit((uint8_t)at[2]))
		return 0;
	return strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
}

/*
 * Up to OCaml 5.0 a function is "camlShop__scan_81", and since then "camlShop.scan_81". In both,
 * "__" also joins a library to its module. The number stays: it tells apart a module's many "fun".
 */
static bool demangle_ocaml(struct buffer *to, const char *name)
{
	const char *at = name + strlen("caml"), *dot = strchr(at, '.');

	if (!isupper((uint8_t)*at) || (!dot && !strstr(at, "__")))
		return false;
	while (*at) {
		if (ocaml_escape(at)) {
			buffer_u8(to, ocaml_escape(at));
			at += strlen("$2b");
		} else if (text_starts_with(at, "__") && (!dot || at < dot)) {
			buffer_u8(to, '.');
			at += strlen("__");
		} else {
			buffer_u8(to, *at++);
		}
	}
	return true;
}

static bool demangle_bare(struct buffer *to, const char *name, bool with_parameters)
{
	int options = with_parameters ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : DMGL_NO_OPTS;

	/* A C name keeps the prefix: glibc and musl have functions that start so. */
	if (text_starts_with(name, BIONIC_LINKER_PREFIX))
		name += strlen(BIONIC_LINKER_PREFIX);
	/* Rust's older scheme is also valid C++, but for its escapes and the hash at its end. */
	if (text_starts_with(name, "_Z") || text_starts_with(name, "_R"))
		return try_scheme(to, name, DMGL_NO_OPTS, rust_demangle_callback) ||
		       try_scheme(to, name, DMGL_NO_RECURSE_LIMIT | options,
				  cplus_demangle_v3_callback);
	if (text_starts_with(name, "_D"))
		return demangle_d(to, name, with_parameters, MAX_DEMANGLED_SIZE);
	return text_starts_with(name, "caml") && demangle_ocaml(to, name);
}

/* Adds the first @size bytes of @name, demangled. */
static bool demangle_one(struct buffer *to, const char *name, size_t size, bool with_parameters)
{
	size_t length = MIN(size, strcspn(name, "@"));
	char mangled[MAX_MANGLED_SIZE];

	if (length >= sizeof(mangled))
		return false;
	*(char *)mempcpy(mangled, name, length) = '\0';
	if (!demangle_bare(to, mangled, with_parameters))
		return false;
	buffer_add(to, name + length, size - length);
	return true;
}

/* The label of folded functions holds several names. */
static bool demangle_as(struct buffer *to, const char *name, bool with_parameters)
{
	const size_t start = to->size;
	bool is_any_mangled = false;

	if (!fold_is_label(name))
		return demangle_one(to, name, strlen(name), with_parameters);
	for (int i = 1; name; i++) {
		const char *end =
			i <= FOLD_MAX_NAMES_IN_LABEL ? strstr(name, FOLD_SEPARATOR) : NULL;
		size_t size = end ? (size_t)(end - name) : strlen(name);

		if (demangle_one(to, name, size, with_parameters))
			is_any_mangled = true;
		else
			buffer_add(to, name, size);
		buffer_text(to, end ? FOLD_SEPARATOR : "");
		name = end ? end + strlen(FOLD_SEPARATOR) : NULL;
	}
	if (!is_any_mangled)
		to->size = start;
	return is_any_mangled;
}

bool demangle(struct buffer *to, const char *name)
{
	return demangle_as(to, name, false);
}

bool demangle_with_parameters(struct buffer *to, const char *name)
{
	return demangle_as(to, name, true);
}
