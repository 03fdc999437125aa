#include "runtimes/language.h"

static const struct language languages[LANGUAGE_LIMIT] = {
	[LANGUAGE_LUA] = { "lua", "Lua" },
	[LANGUAGE_JAVA] = { "java", "Java" },
	[LANGUAGE_PYTHON] = { "python", "Python" },
	[LANGUAGE_JAVASCRIPT] = { "javascript", "JavaScript" },
	[LANGUAGE_RUBY] = { "ruby", "Ruby" },
	[LANGUAGE_PHP] = { "php", "PHP" },
};

const struct language *language_find(uint8_t number)
{
	return number < LANGUAGE_LIMIT && languages[number].word ? &languages[number] : NULL;
}
