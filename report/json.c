#include "report/json.h"

#include "core/cleanup.h"
#include "core/text.h"

void json_string(struct buffer *to, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	text_escape(&text, name);
	to->failed |= text.failed;
	buffer_u8(to, '"');
	for (size_t i = 0; i < text.size; i++) {
		if (text.bytes[i] == '"' || text.bytes[i] == '\\')
			buffer_u8(to, '\\');
		buffer_u8(to, text.bytes[i]);
	}
	buffer_u8(to, '"');
}
