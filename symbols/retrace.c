#include "symbols/retrace.h"

#include "core/buffer.h"
#include "core/text.h"
#include "symbols/fold_label.h"

#define MAX_LEVELS 256

/* A range of a method's lines, and what was inlined there. */
struct chain {
	const struct proguard_class *class;
	const struct proguard_method *innermost, *outermost; /* NULL if the method kept its name */
};

struct query {
	const struct proguard *proguard;
	struct catalog *catalog;
	const char *method; /* its short name */
	VECTOR(struct chain) chains;
	struct buffer name;
	struct buffer text;
	struct map seen; /* hashes of the names in a label */
};

static void query_deinit(struct query *query)
{
	vector_deinit(&query->chains);
	buffer_deinit(&query->name);
	buffer_deinit(&query->text);
	map_deinit(&query->seen);
}

static struct error *add_chains(struct query *query, const struct proguard_class *class)
{
	size_t before = query->chains.count;
	struct chain chain = { class };

	for (size_t i = 0; i < class->method_count; i++) {
		const struct proguard_method *method =
			&query->proguard->methods.items[class->first_method + i];

		if (strcmp(method->short_name, query->method) != 0)
			continue;
		chain.innermost = chain.innermost ?: method;
		chain.outermost = method;
		if (method->is_inlined)
			continue;
		TRY_ALLOC(vector_push(&query->chains, chain));
		chain.innermost = NULL;
	}
	TRY_ALLOC(query->chains.count > before ||
		  vector_push(&query->chains, (struct chain){ class }));
	return NULL;
}

/* Lists all that "CLASS.METHOD" may be. With several files, a class can come twice. */
static struct error *find_chains(struct query *query, const char *name)
{
	const struct proguard *proguard = query->proguard;
	const char *dot = strrchr(name, '.');
	size_t length = dot ? dot - name : 0;
	size_t place = dot ? map_get_number(&proguard->by_short_name, hash_bytes(name, length)) : 0;

	query->chains.count = 0;
	query->method = name + length + 1;
	for (; place; place = proguard->classes.items[place - 1].earlier) {
		const struct proguard_class *class = &proguard->classes.items[place - 1];

		if (strncmp(class->short_name, name, length) == 0 && !class->short_name[length])
			TRY(add_chains(query, class));
	}
	return NULL;
}

static bool has_line(const struct chain *chain, uint32_t line)
{
	const struct proguard_method *method = chain->outermost;

	return method && method->lines.is_given && line >= method->lines.first &&
	       line <= method->lines.last;
}

/* If any chain has @line, drops the others and returns true. */
static bool narrow_to_line(struct query *query, uint32_t line)
{
	size_t kept = 0;

	vector_for_each(chain, &query->chains) {
		if (line && has_line(chain, line))
			query->chains.items[kept++] = *chain;
	}
	query->chains.count = kept ?: query->chains.count;
	return kept;
}

static bool is_synthesized(const struct query *query, const struct chain *chain,
			   const struct proguard_method *method)
{
	return map_get_number(&query->proguard->synthesized, method->id) ||
	       (chain->class->is_synthesized && method->class_name == chain->class->name);
}

/*
 * A lambda's body, say, is inlined into a method that is in no source. The body is the frame then.
 */
static const struct proguard_method *find_written(const struct query *query,
						  const struct chain *chain)
{
	const struct proguard_method *method = chain->outermost;

	while (method != chain->innermost && is_synthesized(query, chain, method))
		method--;
	return method;
}

/* It is valid until the next call. */
static const char *full_name(struct query *query, const struct chain *chain,
			     const struct proguard_method *method)
{
	query->text.size = 0;
	buffer_printf(&query->text, "%s.%s", method ? method->class_name : chain->class->name,
		      method ? method->name : query->method);
	return buffer_string(&query->text);
}

/* Adds the distinct names of the chains, up to the limit of a label. */
static struct error *add_names(struct query *query, bool skips_synthesized)
{
	vector_for_each(chain, &query->chains) {
		const char *name = full_name(query, chain,
					     skips_synthesized ? find_written(query, chain)
							       : chain->outermost);
		uint64_t hash = hash_bytes(name, strlen(name));

		if (map_get_number(&query->seen, hash))
			continue;
		TRY_ALLOC(map_set_number(&query->seen, hash, true));
		if (query->seen.count <= FOLD_MAX_NAMES_IN_LABEL)
			buffer_printf(&query->name, "%s%s",
				      query->seen.count > 1 ? FOLD_SEPARATOR : "", name);
	}
	if (query->seen.count > FOLD_MAX_NAMES_IN_LABEL)
		buffer_printf(&query->name, FOLD_SEPARATOR "%zu more",
			      query->seen.count - FOLD_MAX_NAMES_IN_LABEL);
	return NULL;
}

/* One synthesized method can hold many lambdas, and then its own name is the one that is true. */
static struct error *add_label(struct query *query)
{
	size_t start = query->name.size;

	map_clear(&query->seen);
	TRY(add_names(query, true));
	if (query->seen.count == 1)
		return NULL;
	query->name.size = start;
	map_clear(&query->seen);
	return add_names(query, false);
}

static uint32_t original_line(const struct proguard_method *method, uint32_t line)
{
	const struct proguard_range *lines = &method->lines, *original = &method->original_lines;

	if (!original->is_given)
		return line;
	if (lines->is_given && original->last - original->first == lines->last - lines->first)
		return original->first + line - lines->first;
	return original->first;
}

/*
 * The dex may have a word such as "SourceFile" for every file. ReTrace then guesses as this does.
 */
static const char *find_file(struct query *query, const struct chain *chain, const char *class_name,
			     const char *stored)
{
	const struct proguard *proguard = query->proguard;
	size_t place =
		map_get_number(&proguard->by_name, hash_bytes(class_name, strlen(class_name)));
	const char *simple_name = strrchr(class_name, '.');

	if (place && proguard->classes.items[place - 1].source_file)
		return catalog_string(query->catalog,
				      proguard->classes.items[place - 1].source_file);
	if (stored && strchr(stored, '.') && strcmp(class_name, chain->class->name) == 0)
		return stored;
	simple_name = simple_name ? simple_name + 1 : class_name;
	query->text.size = 0;
	buffer_printf(&query->text, "%.*s.java", (int)strcspn(simple_name, "$"), simple_name);
	return catalog_string(query->catalog, buffer_string(&query->text));
}

/* For a frame whose line is in the one chain that is left. */
static struct error *set_inlined_lines(struct query *query, struct frame *frame,
				       struct source_line stored)
{
	const struct chain *chain = query->chains.items;
	const struct proguard_method *outermost = find_written(query, chain);
	size_t count = MIN(outermost - chain->innermost + 1, MAX_LEVELS);
	struct source_line lines[MAX_LEVELS];

	for (size_t i = 0; i < count; i++) {
		const struct proguard_method *method = outermost - (count - 1 - i);

		lines[i] = (struct source_line){
			NULL, find_file(query, chain, method->class_name, stored.file),
			original_line(method, stored.line)
		};
		TRY_ALLOC(lines[i].file);
		if (method != outermost)
			TRY_ALLOC(lines[i].inlined = catalog_symbol(
					  query->catalog, frame->symbol->module,
					  full_name(query, chain, method), SYMBOL_NO_START));
	}
	TRY_ALLOC(catalog_set_lines(query->catalog, frame, lines, count));
	return NULL;
}

/*
 * A method that has no ranges has kept its lines. Any other's line means nothing without its range.
 */
static struct error *set_lines(struct query *query, struct frame *frame, struct source_line stored,
			       bool has_range)
{
	const struct chain *chain = query->chains.items;
	const struct proguard_method *method = chain->outermost;

	frame->line_count = 0;
	if (query->chains.count > 1 || !stored.line)
		return NULL;
	if (has_range)
		return set_inlined_lines(query, frame, stored);
	if (method && (method->lines.is_given || method->original_lines.is_given))
		return NULL;
	stored.file = find_file(query, chain, method ? method->class_name : chain->class->name,
				stored.file);
	TRY_ALLOC(stored.file && catalog_set_lines(query->catalog, frame, &stored, 1));
	return NULL;
}

/* Methods that share their code have a label already, and no line. */
static struct error *map_label(struct query *query, const char *label, bool *is_mapped)
{
	OWNED(free) char *copy = strdup(label);

	TRY_ALLOC(copy);
	for (char *name = copy, *end; name; name = end ? end + strlen(FOLD_SEPARATOR) : NULL) {
		end = strstr(name, FOLD_SEPARATOR);
		if (end)
			*end = '\0';
		TRY(find_chains(query, name));
		*is_mapped |= query->chains.count > 0;
		if (query->chains.count)
			TRY(add_label(query));
		else
			buffer_text(&query->name, name);
		buffer_text(&query->name, end ? FOLD_SEPARATOR : "");
	}
	return NULL;
}

/* A method's first line tells which method it is, but not which part of it has run. */
static struct error *widen_to_method(struct query *query, const char *name)
{
	uint64_t id = query->chains.items->outermost->id;
	size_t kept = 0;

	TRY(find_chains(query, name));
	vector_for_each(chain, &query->chains) {
		if (chain->outermost && chain->outermost->id == id)
			query->chains.items[kept++] = *chain;
	}
	query->chains.count = kept;
	return NULL;
}

static struct error *map_method(struct query *query, struct frame *frame, bool *is_mapped)
{
	/* Only the last is the method's own. A frame that has more was given them by a compiler. */
	const struct source_line stored =
		frame->line_count ? frame->lines[frame->line_count - 1] : (struct source_line){ 0 };
	bool has_range;

	TRY(find_chains(query, frame->symbol->name));
	*is_mapped = query->chains.count;
	if (!*is_mapped)
		return NULL;
	has_range = narrow_to_line(query, stored.line ?: stored.start_line);
	if (has_range && !stored.line && query->chains.count == 1)
		TRY(widen_to_method(query, frame->symbol->name));
	TRY(add_label(query));
	return set_lines(query, frame, stored, has_range);
}

struct error *retrace_frame(const struct proguard *proguard, struct catalog *catalog,
			    struct frame *frame, bool *is_mapped)
{
	CLEANUP(query_deinit) struct query query = { proguard, catalog };
	const struct symbol *symbol = frame->symbol;

	*is_mapped = false;
	if (!symbol || !symbol->name)
		return NULL;
	TRY(fold_is_label(symbol->name) ? map_label(&query, symbol->name, is_mapped)
					: map_method(&query, frame, is_mapped));
	if (*is_mapped)
		TRY_ALLOC(frame->symbol =
				  catalog_symbol(catalog, symbol->module,
						 buffer_string(&query.name), symbol->start));
	TRY_ALLOC(!query.name.failed && !query.text.failed);
	return NULL;
}
