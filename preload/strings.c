/*
 * The functions on strings that this library uses, for itself alone. The program may have no C
 * library, or may replace them: MemorySanitizer's would take our stack for uninitialised.
 */
#include <string.h>

#include "preload/preload.h"

/* The headers' names for the parameters are reserved. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

HIDDEN size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

HIDDEN int strncmp(const char *left, const char *right, size_t limit)
{
	while (limit && *left && *left == *right)
		left++, right++, limit--;
	return limit ? (unsigned char)*left - (unsigned char)*right : 0;
}

static bool is_among(char letter, const char *letters)
{
	while (*letters && *letters != letter)
		letters++;
	return *letters;
}

HIDDEN size_t strcspn(const char *text, const char *stops)
{
	size_t length = 0;

	while (text[length] && !is_among(text[length], stops))
		length++;
	return length;
}

HIDDEN void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((char *)to)[i] = ((const char *)from)[i];
	return to;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
