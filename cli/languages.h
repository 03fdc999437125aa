/* The pair of flags that each language gets, such as --lua-only and --no-lua. */
#pragma once

#include "cli/cli.h"

/* A child for a command's parser. Its input is a struct language_choice. */
extern const struct argp languages_argp;

/* Makes its options from the table of languages. It comes before any parsing. */
void languages_init(void);
