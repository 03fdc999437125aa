/* The languages that frames can have. Several runtimes may run the same one. */
#pragma once

#include "core/stack.h"

/* Recordings store these numbers, so they are fixed. */
enum language_number {
	LANGUAGE_NATIVE,
	LANGUAGE_LUA,
	LANGUAGE_JAVA, /* and all else that is compiled to its bytecode, such as Kotlin */
	LANGUAGE_PYTHON,
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_RUBY,
	LANGUAGE_PHP,
};

struct language {
	const char *word; /* in flags and in the library, such as "lua" */
	const char *name; /* in messages, such as "Lua" */
};

/* NULL for native code, and for a language of a later release. */
const struct language *language_find(uint8_t number);
