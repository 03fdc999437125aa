#include "core/number.h"

#include "core/text.h"

#define BILLION UINT64_C(1000000000)

static unsigned digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return digit >= 'a' && digit <= 'f' ? (unsigned)(digit - 'a' + 10) : UINT8_MAX;
}

static bool take_digits(const char **text, unsigned base, uint64_t *value)
{
	const char *next = *text;
	uint64_t sum = 0;

	for (; digit_value(*next) < base; next++) {
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit_value(*next), &sum))
			return false;
	}
	if (next == *text)
		return false;
	*text = next;
	*value = sum;
	return true;
}

bool number_take_decimal(const char **text, uint64_t *value)
{
	return take_digits(text, 10, value);
}

bool number_take_hex(const char **text, uint64_t *value)
{
	return take_digits(text, 16, value);
}

bool number_take_billionths(const char **text, uint64_t *value)
{
	const char *next = *text;
	uint64_t sum = 0, unit = BILLION;
	bool starts_with_fraction = next[0] == '.' && digit_value(next[1]) < 10;

	if ((!starts_with_fraction && !number_take_decimal(&next, &sum)) ||
	    sum >= UINT64_MAX / BILLION)
		return false;
	sum *= BILLION;
	if (*next == '.') {
		for (next++; digit_value(*next) < 10; next++) {
			unit /= 10;
			sum += unit * digit_value(*next);
		}
	}
	*text = next;
	*value = sum;
	return true;
}

bool number_take_range(const char **text, uint64_t *first, uint64_t *last)
{
	if (!number_take_decimal(text, first))
		return false;
	*last = *first;
	return !text_take(text, '-') || (number_take_decimal(text, last) && *first <= *last);
}
