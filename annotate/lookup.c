#include "annotate/lookup.h"

#include <ctype.h>
#include <errno.h>

#include "core/text.h"
#include "symbols/demangle.h"

#define MAX_NEAR_NAMES 8
#define MAX_COMPARED_SIZE 128

/* How well a function's name matches the wanted one. Only the best matches are taken. */
enum fit {
	FIT_NONE,
	FIT_ENDING, /* the name lacks scopes or a template's arguments */
	FIT_WHOLE,
};

struct spelling {
	struct buffer wanted, signature, name;
};

static void spelling_deinit(struct spelling *spelling)
{
	buffer_deinit(&spelling->wanted);
	buffer_deinit(&spelling->signature);
	buffer_deinit(&spelling->name);
}

/* Copies @name without its blanks and, if asked, without what is in angle brackets. */
static const char *squeeze(struct buffer *to, const char *name, bool drop_templates)
{
	size_t depth = 0;

	to->size = 0;
	for (; *name; name++) {
		depth += drop_templates && *name == '<';
		if (!depth && *name != ' ')
			buffer_u8(to, *name);
		depth -= depth && *name == '>';
	}
	return buffer_string(to);
}

/* Compilers call the copies and parts that they make "f.constprop.0", "f.cold" or "f.llvm.123". */
static bool is_clone_suffix(const char *text)
{
	static const char *const suffixes[] = { ".cold",  ".constprop.", ".isra.",   ".part.",
						".llvm.", ".lto_priv.",	 ".__uniq.", "[clone" };

	return TEXT_STARTS_WITH_ANY(text, suffixes);
}

static enum fit fit_of_text(const char *name, const char *wanted)
{
	for (const char *at = strstr(name, wanted); at && *at; at = strstr(at + 1, wanted)) {
		const char *after = at + strlen(wanted);

		if (*after && !is_clone_suffix(after) &&
		    !(after > at && after[-1] == ')' && strcmp(after, "const") == 0))
			continue;
		if (at == name)
			return FIT_WHOLE;
		if (at[-1] == ':' || at[-1] == '.' || at[-1] == '/')
			return FIT_ENDING;
	}
	return FIT_NONE;
}

static enum fit fit_of_name(struct spelling *spelling, const char *name)
{
	const char *wanted = buffer_string(&spelling->wanted);
	enum fit fit = fit_of_text(squeeze(&spelling->name, name, false), wanted);

	if (!fit && fit_of_text(squeeze(&spelling->name, name, true), wanted))
		return FIT_ENDING;
	return fit;
}

static enum fit fit_of(struct spelling *spelling, const struct function *function)
{
	const char *mangled = function->symbol->name, *wanted = buffer_string(&spelling->wanted);
	enum fit fit = fit_of_name(spelling, function->name);

	if (fit || !mangled)
		return fit;
	if (strcmp(mangled, wanted) == 0)
		return FIT_WHOLE;
	spelling->signature.size = 0;
	if (strchr(wanted, '(') && demangle_with_parameters(&spelling->signature, mangled))
		return fit_of_name(spelling, buffer_string(&spelling->signature));
	return FIT_NONE;
}

/* Levenshtein's distance, whatever the case. */
static size_t distance(const char *a, const char *b)
{
	size_t row[MAX_COMPARED_SIZE + 1], size = strlen(b);

	if (size > MAX_COMPARED_SIZE || strlen(a) > MAX_COMPARED_SIZE)
		return SIZE_MAX;
	for (size_t j = 0; j <= size; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= size; j++) {
			size_t changed = diagonal + (tolower((unsigned char)*a) !=
						     tolower((unsigned char)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[size];
}

static bool is_near(const char *name, const char *wanted)
{
	const char *colon = strrchr(name, ':');
	size_t allowed = strlen(wanted) < 5 ? 1 : 2;

	return strcasestr(name, wanted) || distance(name, wanted) <= allowed ||
	       (colon && distance(colon + 1, wanted) <= allowed);
}

/* Each overload is listed with its parameters, since those may be what was wrong. */
static void add_near_name(struct buffer *text, const struct function *function)
{
	CLEANUP(buffer_deinit) struct buffer signature = { 0 };
	const struct symbol *symbol = function->symbol;
	bool has_signature =
		symbol->demangled && demangle_with_parameters(&signature, symbol->name);

	buffer_u8(text, '\n');
	text_escape(text, has_signature ? buffer_string(&signature) : function->name);
}

static struct error *not_found(const struct lookup *lookup, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer near = { 0 };
	OWNED(free) char *stem = strndup(name, strcspn(name, "(") ?: strlen(name));
	size_t count = 0;

	TRY_ALLOC(stem);
	vector_for_each(row, &lookup->rows.all) {
		if (count < MAX_NEAR_NAMES && row->function->symbol &&
		    is_near(row->function->name, stem)) {
			add_near_name(&near, row->function);
			count++;
		}
	}
	return error_new(ENOENT, "no sample is in a function called '%s'; %s%s", name,
			 count ? "these names are near:" : "`dwprof report` lists the functions",
			 buffer_string(&near));
}

struct error *lookup_functions(struct lookup *lookup, const struct profile *profile,
			       const char *name, bool no_inline)
{
	CLEANUP(spelling_deinit) struct spelling spelling = { 0 };
	enum fit best = FIT_ENDING;

	TRY(calltree_build(&lookup->tree, profile, NULL,
			   &(struct calltree_options){ .no_inline = no_inline }));
	TRY(rows_build(&lookup->rows, &lookup->tree, BIT(SORT_SYMBOL)));
	rows_sort(&lookup->rows, true);
	squeeze(&spelling.wanted, name, false);
	vector_for_each(row, &lookup->rows.all) {
		enum fit fit = row->function->symbol ? fit_of(&spelling, row->function) : FIT_NONE;

		if (fit > best)
			lookup->found.count = 0;
		best = MAX(best, fit);
		if (fit == best)
			TRY_ALLOC(vector_push(&lookup->found, row->function));
	}
	return lookup->found.count ? NULL : not_found(lookup, name);
}

void lookup_deinit(struct lookup *lookup)
{
	vector_deinit(&lookup->found);
	rows_deinit(&lookup->rows);
	calltree_deinit(&lookup->tree);
}
