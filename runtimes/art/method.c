#include "runtimes/art/method.h"

#include "core/cleanup.h"

#define SURROGATE_PAIR_SIZE 6

/* MUTF-8 writes a character above U+FFFF as two surrogates, of three bytes each. Gives it, or 0. */
static uint32_t read_surrogate_pair(const uint8_t *bytes, size_t size)
{
	if (size < SURROGATE_PAIR_SIZE || bytes[0] != 0xed || (bytes[1] & 0xf0) != 0xa0 ||
	    (bytes[2] & 0xc0) != 0x80 || bytes[3] != 0xed || (bytes[4] & 0xf0) != 0xb0 ||
	    (bytes[5] & 0xc0) != 0x80)
		return 0;
	return 0x10000 + ((bytes[1] & 0x0f) << 16 | (bytes[2] & 0x3f) << 10 |
			  (bytes[4] & 0x0f) << 6 | (bytes[5] & 0x3f));
}

void method_add_text(struct buffer *to, const char *text, size_t length)
{
	for (size_t i = 0; i < length;) {
		uint32_t character = read_surrogate_pair((const uint8_t *)text + i, length - i);

		if (!character) {
			buffer_u8(to, text[i++]);
			continue;
		}
		buffer_u8(to, 0xf0 | character >> 18);
		for (int shift = 12; shift >= 0; shift -= 6)
			buffer_u8(to, 0x80 | (character >> shift & 0x3f));
		i += SURROGATE_PAIR_SIZE;
	}
}

struct symbol *method_symbol(struct catalog *catalog, const char *name)
{
	const struct module *module = catalog_module(catalog, METHOD_MODULE, NULL);
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	const char *end = strchrnul(name, '(');
	const char *space = *end ? memchr(name, ' ', end - name) : NULL;

	if (space)
		name = space + 1;
	method_add_text(&text, name, end - name);
	name = buffer_string(&text);
	return module && !text.failed ? catalog_symbol(catalog, module, name, SYMBOL_NO_START)
				      : NULL;
}
