#include "cli/languages.h"

#include "runtimes/language.h"

/* An option's key is one of these, plus its language's number. */
enum {
	OPTION_ONLY = 0x6000,
	OPTION_HIDE = OPTION_ONLY + LANGUAGE_LIMIT,
};

static struct argp_option options[2 * LANGUAGE_LIMIT + 1] = {
	{ .doc = "Languages:", .group = 9 },
};

void languages_init(void)
{
	static struct {
		char only[32], only_help[96], hide[32], hide_help[96];
	} texts[LANGUAGE_LIMIT];
	struct argp_option *option = options + 1;

	for (int number = 0; number < LANGUAGE_LIMIT; number++) {
		const struct language *language = language_find(number);
		__auto_type text = &texts[number];

		if (!language)
			continue;
		snprintf(text->only, sizeof(text->only), "%s-only", language->word);
		snprintf(text->only_help, sizeof(text->only_help),
			 "Keep only %s frames, and their samples", language->name);
		snprintf(text->hide, sizeof(text->hide), "no-%s", language->word);
		snprintf(text->hide_help, sizeof(text->hide_help), "Leave out %s frames",
			 language->name);
		*option++ = (struct argp_option){ text->only, OPTION_ONLY + number,
						  .doc = text->only_help };
		*option++ = (struct argp_option){ text->hide, OPTION_HIDE + number,
						  .doc = text->hide_help };
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct language_choice *choice = state->input;

	if (key < OPTION_ONLY || key >= OPTION_HIDE + LANGUAGE_LIMIT)
		return ARGP_ERR_UNKNOWN;
	if (key < OPTION_HIDE)
		choice->only |= BIT(key - OPTION_ONLY);
	else
		choice->hidden |= BIT(key - OPTION_HIDE);
	if (choice->only & choice->hidden)
		argp_error(state, "the options that choose frames leave none");
	return 0;
}

const struct argp languages_argp = { .options = options, .parser = parse_option };
