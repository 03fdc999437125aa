#include "report/stable_name.h"

#include <ctype.h>

#include "core/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define RUST_HASH_DIGITS 16
#define JVM_ADDRESS_DIGITS 16

/* A crate's hash is printed without leading zeros. This is too many digits for an array's size. */
#define CRATE_HASH_LEAST_DIGITS 10

/* What gcc and LLVM put after the name of a function's copy or part. */
static const char *const clone_words[] = { "__uniq",	"argprom", "cfi",	 "cold",
					   "constprop", "isra",	   "llvm",	 "localalias",
					   "lto_priv",	"part",	   "specialized" };

/* Endings that say how a function was compiled, and not which one it is. */
static const char *const variant_suffixes[] = {
	/* Go's calling conventions */
	".abi0",
	".abiinternal",
	/* V8's compilers of WebAssembly */
	"-liftoff",
	"-turbofan",
	/* .NET's tiers */
	"[PreJIT]",
	"[MinOptJitted]",
	"[QuickJitted]",
	"[Optimized]",
	"[OptimizedTier1]",
	"[OptimizedTier1OSR]",
	"[InstrumentedTier]",
	"[InstrumentedTierOptimized]",
	/* The JVM's tiers in async-profiler's folded stacks: interpreted, C1 and inlined */
	"_[0]",
	"_[1]",
	"_[i]",
};

/* The prefixes of V8's names. Older versions gave a function another prefix in each tier. */
static const struct {
	const char *text, *stable;
} v8_kinds[] = {
	{ "JS:", "JS:" },	{ "LazyCompile:", "JS:" },
	{ "Function:", "JS:" }, { "InterpretedFunction:", "JS:" },
	{ "Eval:", "Eval:" },	{ "Script:", "Script:" },
};

/* One of ~ ^ + *, perhaps with o before it (entered in a loop) and ' after it (specialized). */
static size_t v8_tier_length(const char *text)
{
	size_t length = text[0] == 'o' && (text[1] == '+' || text[1] == '*');

	if (!text[length] || !strchr("~^+*", text[length]))
		return 0;
	return length + 1 + (text[length + 1] == '\'');
}

/* Adds the kind of code if @name is V8's, and returns what follows that and the tier. */
static const char *take_v8_prefix(struct buffer *to, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(v8_kinds); i++) {
		size_t length = strlen(v8_kinds[i].text);

		/* "Function::call" is C++. */
		if (text_starts_with(name, v8_kinds[i].text) && name[length] != ':') {
			buffer_text(to, v8_kinds[i].stable);
			return name + length + v8_tier_length(name + length);
		}
	}
	return name;
}

/*
 * The JVM ends the name of a class that it generates with a slash and its address, or in Java 8 a
 * hash in decimal. Some tools write a dot or a plus for the slash.
 */
static size_t jvm_suffix_length(const char *text, bool is_in_lambda)
{
	size_t digits;

	if (text[0] != '/' && text[0] != '.' && !(text[0] == '+' && is_in_lambda))
		return 0;
	if (text_starts_with(text + 1, "0x"))
		return strspn(text + 3, HEX_DIGITS) == JVM_ADDRESS_DIGITS ? 3 + JVM_ADDRESS_DIGITS
									  : 0;
	digits = is_in_lambda ? strspn(text + 1, DIGITS) : 0;
	return digits ? 1 + digits : 0;
}

static bool is_variant_suffix(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(variant_suffixes); i++) {
		if (text[0] == variant_suffixes[i][0] && strcmp(text, variant_suffixes[i]) == 0)
			return true;
	}
	return false;
}

static size_t clone_word_length(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(clone_words); i++) {
		if (text_starts_with(text, clone_words[i]))
			return strlen(clone_words[i]);
	}
	return 0;
}

/* The length of a run such as ".isra.0.cold" at @text. It may follow a number, but not start so. */
static size_t clone_suffix_length(const char *text)
{
	size_t length = 0;

	while (text[length] == '.') {
		const char *part = text + length + 1;
		size_t size = clone_word_length(part);

		if (!size && length)
			size = strspn(part, HEX_DIGITS "ABCDEF");
		if (!size || isalnum((unsigned char)part[size]))
			break;
		length += 1 + size;
	}
	return length;
}

/* The length of what is to be left out at @text, or 0. */
static size_t unstable_length(const char *text, bool is_in_lambda)
{
	size_t length = jvm_suffix_length(text, is_in_lambda);

	if (length)
		return length;
	if (is_variant_suffix(text))
		return strlen(text);
	if (text_starts_with(text, "::h") && strspn(text + 3, HEX_DIGITS) == RUST_HASH_DIGITS)
		return 3 + RUST_HASH_DIGITS;
	if (text_starts_with(text, " [clone ."))
		return strcspn(text, "]") + !!strchr(text, ']');
	if (text[0] == '[') {
		length = strspn(text + 1, HEX_DIGITS);
		return length >= CRATE_HASH_LEAST_DIGITS && text[1 + length] == ']' ? length + 2
										    : 0;
	}
	length = clone_suffix_length(text);
	return text[length] ? 0 : length;
}

void stable_name_add(struct buffer *to, const char *name)
{
	const char *lambda = strstr(name, "$$Lambda") ?: strstr(name, "LambdaForm$");

	/* The first character stays, so that no name becomes empty. */
	for (const char *rest = take_v8_prefix(to, name); *rest;) {
		size_t length = rest == name ? 0 : unstable_length(rest, lambda && rest > lambda);

		if (!length)
			buffer_u8(to, *rest++);
		rest += length;
	}
}
