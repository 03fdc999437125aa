#include "symbols/demangle.h"
#include "tests/support/unit.h"

/* A name that is not mangled stands alone. */
static const char *const examples[][2] = {
	{ "_ZN4shop5TallyIlE3addEl", "shop::Tally<long>::add" },
	{ "_ZN4shop5auditEi.cold", "shop::audit" },
	{ "_Znwm@plt", "operator new@plt" },
	{ "_ZN7squares7Squares3sum17h0123456789abcdefE", "squares::Squares::sum" },
	{ "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42",
	  "core::ptr::drop_in_place<u8>" },
	{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
	{ "_RINvCs1234_7mycrate3sumyE.llvm.42", "mycrate::sum::<u64>" },
	{ "_D4shop4till4scanFiZv", "shop.till.scan" },
	{ "_D4shop4Till5totalMxFZi", "shop.Till.total" },
	{ "_D4shop__T3sumTiZQhFAiZi", "shop.sum!(int).sum" },
	{ "_D4shop4scanFiZ5innerMFZv", "shop.scan(int).inner" },
	{ "_D4shop4scanFiZv.part.0", "shop.scan" },
	{ "_D2rt8lifetime9unqualifyFNaNbNiNkMNgC8TypeInfoZNgQn", "rt.lifetime.unqualify" },
	{ "_D4shop4NkMxFiZv", "shop.NkMx" },
	{ "_DTi16_D4shop4Till5totalMxFZi", "thunk to shop.Till.total" },
	{ "_Dmain", "D main" },
	{ "camlShop__scan_81", "Shop.scan_81" },
	{ "camlStdlib__List__map_236", "Stdlib.List.map_236" },
	{ "camlStdlib__List.two__words_236", "Stdlib.List.two__words_236" },
	{ "camlShop__$2b$40_90", "Shop.+@_90" },
	{ "camlShop.$2b$2b_90@plt", "Shop.++_90@plt" },
	{ "__dl__ZN6soinfo10link_imageEv", "soinfo::link_image" },
	{ "_Z4scani or plain or _Z4packv or 2 more", "scan or plain or pack or 2 more" },
	{ "this or that" },
	{ "__dl_iterate_phdr" },
	{ "caml_call_gc" },
	{ "camlIDL_free" },
	{ "_DYNAMIC" },
	{ "main" },
	{ "f" },
	{ "_Zebra" },
	{ "_Reset" },
	{ "_GLOBAL__I_main" },
};

TEST_ROWS(only_mangled_names_are_demangled, ARRAY_SIZE(examples))
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	const char *expected = examples[row][1];

	ck_assert_int_eq(demangle(&text, examples[row][0]), expected != NULL);
	ck_assert_str_eq(buffer_string(&text), expected ? expected : "");
}

TEST(a_long_template_is_demangled)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 }, text = { 0 };

	buffer_text(&name, "_Z1fI");
	for (int i = 0; i < 500; i++)
		buffer_text(&name, "4Item");
	buffer_text(&name, "Evv");
	ck_assert(demangle(&text, buffer_string(&name)));
	ck_assert_uint_eq(text.size, strlen("f<Item>") + 499 * strlen(", Item"));
}

TEST(a_name_that_doubles_again_and_again_stays_mangled)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 }, text = { 0 };

	buffer_text(&name, "_Z1fI1PIiiE");
	for (const char *last = "123456789ABCDEFGHIJK"; *last; last++)
		buffer_printf(&name, "S0_IS%c_S%c_E", *last, *last);
	buffer_text(&name, "Evv");
	ck_assert(!demangle(&text, buffer_string(&name)));
	ck_assert_uint_eq(text.size, 0);
}

TEST(a_d_name_that_doubles_again_and_again_stays_mangled)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 }, text = { 0 };

	/* Each parameter is an associative array from the type of the one before to the same. */
	buffer_text(&name, "_D1fFHAiAi");
	ck_assert(demangle(&text, "_D1fFHAiAiHQgQiHQgQiZv"));
	for (int i = 0; i < 60; i++)
		buffer_text(&name, "HQgQi");
	buffer_text(&name, "Zv");
	ck_assert(!demangle(&text, buffer_string(&name)));
}
