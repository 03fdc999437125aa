#include "sampler/near_names.h"

#include <limits.h>

#include "core/buffer.h"

#define FAR UINT_MAX

/* Levenshtein's, one row at a time. */
static unsigned count_edits(const char *a, const char *b, size_t b_length)
{
	unsigned row[NEAR_NAMES_MAX_LENGTH + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (; *a; a++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			unsigned replaced = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, 1 + MIN(row[j], row[j - 1]));
		}
	}
	return row[b_length];
}

static const char *last_part(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon ? colon + 1 : name;
}

/* Slips of the fingers come first, and then the names that hold the wanted one, shortest first. */
static unsigned distance_of(const char *wanted, const char *name)
{
	size_t length = strlen(name), wanted_length = strlen(wanted);
	size_t most = 2 + strlen(last_part(wanted)) / 8;
	unsigned edits = FAR;

	if (length > NEAR_NAMES_MAX_LENGTH)
		return FAR;
	if (length <= wanted_length + most && wanted_length <= length + most)
		edits = count_edits(wanted, name, length);
	if (edits <= most)
		return edits;
	if (strstr(last_part(name), last_part(wanted)))
		return most + strlen(last_part(name)) - strlen(last_part(wanted));
	return FAR;
}

void near_names_offer(struct near_names *near, const char *name)
{
	unsigned distance = distance_of(near->wanted, name);
	size_t place = 0;

	for (; place < near->count && near->names[place].distance <= distance; place++) {
		if (strcmp(near->names[place].text, name) == 0)
			return;
	}
	if (distance == FAR || place == NEAR_NAMES_COUNT)
		return;
	near->count += near->count < NEAR_NAMES_COUNT;
	memmove(&near->names[place + 1], &near->names[place],
		(near->count - place - 1) * sizeof(near->names[0]));
	near->names[place].distance = distance;
	memcpy(near->names[place].text, name, strlen(name) + 1);
}

struct error *near_names_suggest(const struct near_names *near, struct error *error,
				 const char *otherwise)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	OWNED(error_free) struct error *cause = error;

	for (size_t i = 0; i < near->count; i++) {
		buffer_text(&line, !i ? "Did you mean " : i + 1 < near->count ? ", " : " or ");
		buffer_text(&line, near->names[i].text);
	}
	buffer_text(&line, near->count ? "?" : otherwise);
	return error_new(cause->code, "%s\n%s", cause->message, buffer_string(&line));
}
