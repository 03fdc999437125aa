/* Names as JSON strings. */
#pragma once

#include "core/buffer.h"

/* Adds @name in quotes. What is not harmless text reads back as the \xNN of text_escape(). */
void json_string(struct buffer *to, const char *name);
