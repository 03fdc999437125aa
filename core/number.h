/* Numbers in text. Each function moves @text past one, or returns false and changes nothing. */
#pragma once

#include "core/base.h"

bool number_take_decimal(const char **text, uint64_t *value);
bool number_take_hex(const char **text, uint64_t *value);

/* A decimal such as 2, 1.5 or .3, exactly and in any locale: seconds give nanoseconds. */
bool number_take_billionths(const char **text, uint64_t *value);

/* A decimal, or two in order with a hyphen between them. A failure may have moved @text. */
bool number_take_range(const char **text, uint64_t *first, uint64_t *last);
