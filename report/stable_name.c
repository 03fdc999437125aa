#include "report/stable_name.h"

#include <ctype.h>

#include "core/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define RUST_HASH_DIGITS 16

/* A crate's hash is printed without leading zeros. This is too many digits for an array's size. */
#define CRATE_HASH_LEAST_DIGITS 10

/* What gcc and LLVM put after the name of a function's copy or part. */
static const char *const clone_words[] = { "__uniq",	"argprom", "cfi",	 "cold",
					   "constprop", "isra",	   "llvm",	 "localalias",
					   "lto_priv",	"part",	   "specialized" };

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
static size_t unstable_length(const char *text)
{
	size_t length;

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
	/* The first character stays, so that no name becomes empty. */
	for (const char *rest = name; *rest;) {
		size_t length = rest == name ? 0 : unstable_length(rest);

		if (!length)
			buffer_u8(to, *rest++);
		rest += length;
	}
}
