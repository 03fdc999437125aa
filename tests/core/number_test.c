#include "core/number.h"
#include "tests/support/unit.h"

TEST(decimal_may_lack_the_digits_on_either_side_of_its_point)
{
	static const struct {
		const char *text;
		uint64_t billionths;
	} numbers[] = {
		{ "2s", 2000000000 }, { "2.s", 2000000000 }, { "0.3s", 300000000 },
		{ ".3s", 300000000 }, { ".0000000019s", 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		const char *rest = numbers[i].text;
		uint64_t value;

		ck_assert(number_take_billionths(&rest, &value));
		ck_assert_uint_eq(value, numbers[i].billionths);
		ck_assert_str_eq(rest, "s");
	}
}

TEST(what_is_no_decimal_is_left_alone)
{
	static const char *const texts[] = { "", ".", ".s", "..3", "-1", "99999999999" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const char *rest = texts[i];
		uint64_t value = 7;

		ck_assert(!number_take_billionths(&rest, &value));
		ck_assert(rest == texts[i] && value == 7);
	}
}
