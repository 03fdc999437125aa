#include "sampler/triggers/suggestions.h"

#include <limits.h>

#include "core/buffer.h"

#define FAR UINT_MAX

/* Levenshtein's, one row at a time. */
static unsigned count_edits(const char *a, const char *b, size_t b_length)
{
	unsigned row[SUGGESTIONS_MAX_LENGTH + 1];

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

/* Typing errors rank first, and then the names that contain the wanted one, shortest first. */
static unsigned distance_of(const char *wanted, const char *name)
{
	size_t length = strlen(name), wanted_length = strlen(wanted);
	size_t most = 2 + strlen(last_part(wanted)) / 8;
	unsigned edits = FAR;

	if (length > SUGGESTIONS_MAX_LENGTH)
		return FAR;
	if (length <= wanted_length + most && wanted_length <= length + most)
		edits = count_edits(wanted, name, length);
	if (edits <= most)
		return edits;
	if (strstr(last_part(name), last_part(wanted)))
		return most + strlen(last_part(name)) - strlen(last_part(wanted));
	return FAR;
}

void suggestions_offer(struct suggestions *similar, const char *name)
{
	unsigned distance = distance_of(similar->wanted, name);
	size_t place = 0;

	for (; place < similar->count && similar->names[place].distance <= distance; place++) {
		if (strcmp(similar->names[place].text, name) == 0)
			return;
	}
	if (distance == FAR || place == SUGGESTIONS_COUNT)
		return;
	similar->count += similar->count < SUGGESTIONS_COUNT;
	memmove(&similar->names[place + 1], &similar->names[place],
		(similar->count - place - 1) * sizeof(similar->names[0]));
	similar->names[place].distance = distance;
	memcpy(similar->names[place].text, name, strlen(name) + 1);
}

struct error *suggestions_explain(const struct suggestions *similar, struct error *error,
				  const char *otherwise)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	OWNED(error_free) struct error *cause = error;

	for (size_t i = 0; i < similar->count; i++) {
		buffer_text(&line, !i ? "Did you mean " : i + 1 < similar->count ? ", " : " or ");
		buffer_text(&line, similar->names[i].text);
	}
	buffer_text(&line, similar->count ? "?" : otherwise);
	return error_new(cause->code, "%s\n%s", cause->message, buffer_string(&line));
}
