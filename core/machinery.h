/* Which frames of a stack are hidden as machinery. core/stack.h says what that is. */
#pragma once

#include "core/stack.h"

/* The index of the innermost frame of a language, or the depth if there is none. */
static inline uint32_t machinery_find_language(const struct stack *stack)
{
	uint32_t index = 0;

	while (index < stack->depth && !stack->frames[index]->language)
		index++;
	return index;
}

/* @language is what machinery_find_language() gives for @stack. */
static inline bool machinery_is_hidden(const struct stack *stack, uint32_t language, uint32_t index)
{
	enum machinery machinery = stack->frames[index]->machinery;

	if (machinery == MACHINERY_DISPATCH)
		return language < stack->depth;
	return machinery == MACHINERY_SERVICE && language < index;
}
