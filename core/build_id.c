#include "core/build_id.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = MIN(size, BUILD_ID_MAX) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";
	char *next = text;

	for (size_t i = 0; i < id->size; i++) {
		*next++ = digits[id->bytes[i] >> 4];
		*next++ = digits[id->bytes[i] & 0xf];
	}
	*next = '\0';
	return text;
}
