#include "formats/text/syntax.h"

#include <string.h>

#include "core/number.h"
#include "core/stack.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define PERIOD_WIDTH 10

static struct phrase between(const char *start, const char *end)
{
	return (struct phrase){ start, end - start };
}

static const char *end_of(struct phrase phrase)
{
	return phrase.start + phrase.length;
}

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

static struct phrase trim(struct phrase phrase)
{
	while (phrase.length && is_blank(end_of(phrase)[-1]))
		phrase.length--;
	while (phrase.length && is_blank(*phrase.start))
		phrase = between(phrase.start + 1, end_of(phrase));
	return phrase;
}

static bool phrase_is(struct phrase phrase, const char *text)
{
	return phrase.length == strlen(text) && memcmp(phrase.start, text, phrase.length) == 0;
}

bool phrase_strip(struct phrase *phrase, const char *suffix)
{
	size_t length = strlen(suffix);

	if (phrase->length < length || memcmp(end_of(*phrase) - length, suffix, length) != 0)
		return false;
	phrase->length -= length;
	return true;
}

static struct phrase first_word(const char *text)
{
	text += strspn(text, BLANKS);
	return (struct phrase){ text, strcspn(text, BLANKS) };
}

/* Of a phrase without blanks at its end. */
static struct phrase last_word(struct phrase phrase)
{
	const char *start = end_of(phrase);

	while (start > phrase.start && !is_blank(start[-1]))
		start--;
	return between(start, end_of(phrase));
}

static void drop_last_word(struct phrase *phrase)
{
	*phrase = trim(between(phrase->start, last_word(*phrase).start));
}

static bool is_number(struct phrase word, uint64_t *value)
{
	const char *next = word.start;

	return word.length && number_take_decimal(&next, value) && next == end_of(word);
}

/* perf prints -1 for an id that it does not have. */
static bool is_id(struct phrase word, uint32_t *id)
{
	uint64_t value = UINT32_MAX;

	if (!phrase_is(word, "-1") && (!is_number(word, &value) || value > UINT32_MAX))
		return false;
	*id = value;
	return true;
}

static bool is_time(struct phrase word, uint64_t *time_ns)
{
	const char *next = word.start;

	return phrase_strip(&word, ":") && *word.start != '.' &&
	       memchr(word.start, '.', word.length) && number_take_billionths(&next, time_ns) &&
	       next == end_of(word);
}

static bool take_cpu(struct phrase *before, uint32_t *cpu)
{
	struct phrase word = last_word(*before);

	if (!word.length || *word.start != '[' || !phrase_strip(&word, "]"))
		return false;
	word = between(word.start + 1, end_of(word));
	if (!phrase_is(word, "-01") && !is_id(word, cpu))
		return false;
	drop_last_word(before);
	return true;
}

static bool take_ids(struct phrase *before, struct heading_line *heading)
{
	struct phrase word = last_word(*before);
	const char *slash = memchr(word.start, '/', word.length);
	uint32_t pid, tid;

	if (!is_id(slash ? between(word.start, slash) : word, &pid) ||
	    !is_id(slash ? between(slash + 1, end_of(word)) : word, &tid))
		return false;
	heading->pid = pid;
	heading->tid = tid;
	drop_last_word(before);
	return true;
}

/* Such as "2026-01-31 23:59:59.123456". */
static void drop_time_of_day(struct phrase *before)
{
	struct phrase clock = last_word(*before);

	if (clock.length < strlen("00:00:00.0") || clock.start[2] != ':' ||
	    strspn(clock.start, DIGITS ":.") != clock.length)
		return;
	drop_last_word(before);
	drop_last_word(before);
}

/* Only its width tells a period from a thread's id. */
static void take_period(struct phrase *before, struct heading_line *heading)
{
	struct phrase word = last_word(*before), shorter = *before;

	drop_last_word(&shorter);
	if (!shorter.length || end_of(word) - end_of(shorter) <= PERIOD_WIDTH ||
	    !is_number(word, &heading->period))
		return;
	heading->has_period = true;
	*before = shorter;
}

/* Returns whether there was an id or a CPU. */
static bool parse_thread(struct phrase before, struct heading_line *heading)
{
	bool has_cpu, has_ids;

	drop_time_of_day(&before);
	has_cpu = take_cpu(&before, &heading->cpu);
	has_ids = take_ids(&before, heading);
	heading->comm = before;
	return has_cpu || has_ids;
}

static void parse_after_time(const char *text, struct heading_line *heading)
{
	struct phrase word = first_word(text);

	/* An address can be all digits too, but its column is wider. */
	heading->has_period = is_number(word, &heading->period) &&
			      end_of(word) - text <= (ptrdiff_t)MAX(word.length, PERIOD_WIDTH) + 1;
	if (heading->has_period) {
		text = end_of(word);
		word = first_word(text);
	}
	if (phrase_strip(&word, ":")) {
		heading->event = word;
		text = end_of(word) + 1;
	}
	heading->rest = text;
}

bool syntax_heading(const char *line, struct heading_line *heading)
{
	struct phrase word, event = { 0 }, before;

	*heading = (struct heading_line){ .cpu = UINT32_MAX, .rest = "" };
	for (word = first_word(line); word.length; word = first_word(end_of(word))) {
		if (is_time(word, &heading->time_ns)) {
			heading->has_time = true;
			parse_thread(trim(between(line, word.start)), heading);
			parse_after_time(end_of(word), heading);
			return true;
		}
		if (!event.length && end_of(word)[-1] == ':')
			event = word;
	}
	heading->time_ns = 0;
	before = trim(between(line, event.length ? event.start : word.start));
	take_period(&before, heading);
	if (phrase_strip(&event, ":")) {
		heading->event = event;
		heading->rest = end_of(event) + 1;
	}
	return (parse_thread(before, heading) || heading->has_period) && event.length;
}

/* The last parenthesis with a space before it that is not within another pair, or NULL. */
static const char *find_module(struct phrase text)
{
	const char *unpaired = NULL;
	size_t depth = 0;

	if (!text.length || end_of(text)[-1] != ')')
		return NULL;
	for (const char *at = end_of(text) - 1; at > text.start; at--) {
		depth += *at == ')';
		if (*at != '(')
			continue;
		if (is_blank(at[-1]) && at[1] == '/')
			unpaired = at;
		if (!--depth)
			return is_blank(at[-1]) ? at : unpaired;
	}
	return unpaired;
}

static void take_symbol_offset(struct frame_line *frame)
{
	const char *plus = memrchr(frame->symbol.start, '+', frame->symbol.length), *next;

	if (!plus || strncmp(plus, "+0x", strlen("+0x")) != 0)
		return;
	next = plus + strlen("+0x");
	if (!number_take_hex(&next, &frame->symbol_offset) || next != end_of(frame->symbol))
		return;
	frame->has_symbol_offset = true;
	frame->symbol = between(frame->symbol.start, plus);
}

/* What `script -F +method` adds. */
static void strip_method(struct phrase *text)
{
	if (!text->length || end_of(*text)[-1] != ']')
		return;
	for (enum frame_method method = 0; method < FRAME_METHOD_COUNT; method++) {
		struct phrase rest = between(text->start, end_of(*text) - 1);

		if (phrase_strip(&rest, frame_method_name(method)) && phrase_strip(&rest, " [")) {
			*text = rest;
			return;
		}
	}
}

bool syntax_frame(const char *line, struct frame_line *frame)
{
	const char *next = line + strspn(line, BLANKS), *module;
	struct phrase text;

	*frame = (struct frame_line){ 0 };
	if (!number_take_hex(&next, &frame->address) || (*next && !is_blank(*next)))
		return false;
	text = between(next, next + strlen(next));
	frame->is_inlined = phrase_strip(&text, " (inlined)");
	strip_method(&text);
	module = frame->is_inlined ? NULL : find_module(text);
	if (module) {
		frame->module = between(module + 1, end_of(text) - 1);
		text = between(text.start, module);
	}
	frame->symbol = trim(text);
	take_symbol_offset(frame);
	if (phrase_is(frame->symbol, "[unknown]"))
		frame->symbol.length = 0;
	return true;
}

bool syntax_position(const char *line, struct position_line *position)
{
	struct phrase text = trim(between(line, line + strlen(line)));
	const char *colon;

	*position = (struct position_line){ .is_inlined = phrase_strip(&text, " (inlined)") };
	if (strspn(line, " ") != 2)
		return false;
	colon = memrchr(text.start, ':', text.length);
	if (!colon || !is_id(between(colon + 1, end_of(text)), &position->line))
		return phrase_strip(&text, "]") || !memchr(text.start, ' ', text.length);
	if (!phrase_is(between(text.start, colon), "??"))
		position->file = between(text.start, colon);
	return true;
}

bool syntax_folded(const char *line, struct folded_line *folded)
{
	struct phrase text = trim(between(line, line + strlen(line))), word = last_word(text);
	const char *next = word.start;

	*folded = (struct folded_line){ .stack = trim(between(text.start, word.start)) };
	if (word.start == line || !number_take_decimal(&next, &folded->weight))
		return false;
	if (*next == '.') {
		next++;
		folded->weight += *next >= '5' && *next <= '9' && folded->weight < UINT64_MAX;
		next += strspn(next, "0");
		folded->is_rounded = next != end_of(word);
		next += strspn(next, DIGITS);
	}
	return next == end_of(word);
}
