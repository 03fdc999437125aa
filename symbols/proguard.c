#include "symbols/proguard.h"

#include "core/number.h"
#include "core/text.h"

#define ARROW " -> "
#define BLANKS " \t\r\n"

struct parser {
	struct proguard *proguard;
	struct proguard_class *class; /* the current one, or NULL */
	/* What a comment would be about. */
	enum {
		AFTER_OTHER,
		AFTER_CLASS,
		AFTER_METHOD
	} place;
	bool is_malformed;
};

static uint64_t hash_of(const char *text)
{
	return hash_bytes(text, strlen(text));
}

static bool keep(struct parser *parser, const char *text, size_t length, const char **kept)
{
	parser->is_malformed |= !length;
	return (*kept = arena_string(&parser->proguard->texts, text, length));
}

/* R8 says more in comments, as JSON, whose strings may have single quotes. */
static struct error *parse_comment(struct parser *parser, const char *text)
{
	struct proguard *proguard = parser->proguard;
	const char *file = strstr(text, "sourceFile") ? strstr(text, "fileName") : NULL;
	bool is_synthesized = strstr(text, "com.android.tools.r8.synthesized");
	const char *end;

	if (is_synthesized && parser->place == AFTER_METHOD)
		TRY_ALLOC(map_set_number(&proguard->synthesized,
					 proguard->methods.items[proguard->methods.count - 1].id,
					 true));
	if (parser->place != AFTER_CLASS)
		return NULL;
	parser->class->is_synthesized |= is_synthesized;
	file = file ? strchr(file, ':') : NULL;
	file = file ? strpbrk(file, "\"'") : NULL;
	end = file ? strchr(file + 1, *file) : NULL;
	if (end && end > file + 1)
		TRY_ALLOC(keep(parser, file + 1, end - file - 1, &parser->class->source_file));
	return NULL;
}

static struct error *parse_class(struct parser *parser, const char *name, const char *short_name)
{
	struct proguard *proguard = parser->proguard;
	struct proguard_class class = { .first_method = proguard->methods.count };

	TRY_ALLOC(keep(parser, name, strlen(name), &class.name) &&
		  keep(parser, short_name, strlen(short_name) - strlen(":"), &class.short_name));
	class.earlier = map_get_number(&proguard->by_short_name, hash_of(class.short_name));
	TRY_ALLOC(vector_push(&proguard->classes, class) &&
		  map_set_number(&proguard->by_short_name, hash_of(class.short_name),
				 proguard->classes.count) &&
		  map_set_number(&proguard->by_name, hash_of(class.name), proguard->classes.count));
	parser->class = &proguard->classes.items[proguard->classes.count - 1];
	parser->place = AFTER_CLASS;
	return NULL;
}

/* "FIRST" or "FIRST:LAST", if the text begins with a number. */
static struct proguard_range take_range(struct parser *parser, const char **text)
{
	uint64_t first, last;
	const char *rest;

	if (!number_take_decimal(text, &first))
		return (struct proguard_range){ 0 };
	rest = *text;
	if (text_take(&rest, ':') && number_take_decimal(&rest, &last))
		*text = rest;
	else
		last = first;
	parser->is_malformed |= MAX(first, last) > UINT32_MAX;
	return (struct proguard_range){ true, MIN(first, last), MAX(first, last) };
}

/* A caller has the same range as what was inlined into it, and the one line of the call. */
static bool is_caller(const struct proguard_method *method, const struct proguard_method *before)
{
	return method->lines.is_given && before->lines.is_given &&
	       method->lines.first == before->lines.first &&
	       method->lines.last == before->lines.last && method->original_lines.is_given &&
	       method->original_lines.first == method->original_lines.last &&
	       strcmp(method->short_name, before->short_name) == 0;
}

static struct error *add_method(struct parser *parser, const struct proguard_method *method)
{
	struct proguard *proguard = parser->proguard;

	if (parser->place == AFTER_METHOD) {
		struct proguard_method *before =
			&proguard->methods.items[proguard->methods.count - 1];

		before->is_inlined = is_caller(method, before);
	}
	TRY_ALLOC(vector_push(&proguard->methods, *method));
	parser->class->method_count++;
	parser->place = AFTER_METHOD;
	return NULL;
}

/* @text is "[FIRST:LAST:]TYPE [CLASS.]NAME(TYPES)[:FIRST[:LAST]]". */
static struct error *parse_method(struct parser *parser, const char *text, const char *short_name)
{
	struct proguard_method method = { .class_name = parser->class->name,
					  .lines = take_range(parser, &text) };
	const char *name = strchr(text, ' '), *open = name ? strchr(++name, '(') : NULL;
	const char *rest = open ? strchr(open, ')') : NULL, *dot;

	parser->is_malformed |= !rest || text_take(&text, ':') != method.lines.is_given;
	if (!rest)
		return NULL;
	method.id = hash_pair(hash_pair(hash_bytes(text, rest - text), hash_of(short_name)),
			      parser->proguard->classes.count);
	rest++;
	if (text_take(&rest, ':')) {
		method.original_lines = take_range(parser, &rest);
		parser->is_malformed |= !method.original_lines.is_given;
	}
	parser->is_malformed |= *rest != '\0';
	dot = memrchr(name, '.', open - name);
	if (dot) {
		TRY_ALLOC(keep(parser, name, dot - name, &method.class_name));
		name = dot + 1;
	}
	TRY_ALLOC(keep(parser, name, open - name, &method.name) &&
		  keep(parser, short_name, strlen(short_name), &method.short_name));
	return add_method(parser, &method);
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

static struct error *parse_line(struct parser *parser, char *line)
{
	char *text = trim(line + text_mark_length(line)), *short_name = strstr(text, ARROW);

	if (!*text)
		return NULL;
	if (*text == '#')
		return parse_comment(parser, text);
	parser->is_malformed = !short_name || (!parser->class && !text_ends_with(text, ":"));
	if (parser->is_malformed)
		return NULL;
	*short_name = '\0';
	short_name = trim(short_name + strlen(ARROW));
	text = trim(text);
	if (text_ends_with(short_name, ":"))
		return parse_class(parser, text, short_name);
	if (strchr(text, '('))
		return parse_method(parser, text, short_name);
	/* A field has a type. Without one, this is a class that lacks its colon. */
	parser->is_malformed = !strchr(text, ' ');
	parser->place = AFTER_OTHER;
	return NULL;
}

struct error *proguard_read(struct proguard *proguard, FILE *file, const char *path)
{
	OWNED(free) char *line = malloc(PROGUARD_MAX_LINE_SIZE);
	struct parser parser = { proguard };

	TRY_ALLOC(line);
	for (size_t number = 1; fgets(line, PROGUARD_MAX_LINE_SIZE, file); number++) {
		if (!strchr(line, '\n') && !feof(file))
			return error_new(
				EINVAL,
				"%s is not a mapping of R8 or ProGuard: line %zu is not UTF-8 text, or is over %zu KiB",
				path, number, PROGUARD_MAX_LINE_SIZE / KIB);
		TRY(parse_line(&parser, line));
		if (parser.is_malformed)
			return error_new(
				EINVAL,
				"%s is not a mapping of R8 or ProGuard: line %zu is neither "
				"'CLASS -> NAME:' nor a member of a class",
				path, number);
	}
	return ferror(file) ? error_system(errno, "cannot read %s", path) : NULL;
}

void proguard_deinit(struct proguard *proguard)
{
	vector_deinit(&proguard->classes);
	vector_deinit(&proguard->methods);
	map_deinit(&proguard->by_short_name);
	map_deinit(&proguard->by_name);
	map_deinit(&proguard->synthesized);
	arena_deinit(&proguard->texts);
}
