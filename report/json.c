#include "report/json.h"

#include "core/cleanup.h"
#include "core/text.h"

static void add_string(struct buffer *to, const char *name, bool for_page)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	text_escape(&text, name);
	to->failed |= text.failed;
	buffer_u8(to, '"');
	for (size_t i = 0; i < text.size; i++) {
		if (text.bytes[i] == '"' || text.bytes[i] == '\\')
			buffer_u8(to, '\\');
		if (for_page && text.bytes[i] == '<')
			buffer_text(to, "\\u003c");
		else
			buffer_u8(to, text.bytes[i]);
	}
	buffer_u8(to, '"');
}

void json_string(struct buffer *to, const char *name)
{
	add_string(to, name, false);
}

void json_string_for_page(struct buffer *to, const char *name)
{
	add_string(to, name, true);
}
