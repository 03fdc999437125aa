#include "core/catalog.h"
#include "tests/support/unit.h"

TEST(equal_strings_are_one_object)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const char *whole = catalog_string(&catalog, "main");

	ck_assert_ptr_eq(catalog_text(&catalog, "main_loop", 4), whole);
	ck_assert_ptr_eq(catalog_text(&catalog, "main\0junk", 9), whole);
	ck_assert_pstr_eq(catalog_text(&catalog, "main", 3), "mai");
}

TEST(two_builds_at_one_path_are_two_modules)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct build_id first = build_id_from("\x01\xab", 2), second = build_id_from("\x01\xac", 2);
	const struct module *module = catalog_module(&catalog, "/bin/a", &first);
	char text[BUILD_ID_TEXT_SIZE];

	ck_assert_ptr_ne(catalog_module(&catalog, "/bin/a", &second), module);
	ck_assert_ptr_eq(catalog_module(&catalog, "/bin/a", &first), module);
	ck_assert_str_eq(build_id_text(&module->build_id, text), "01ab");
}

TEST(static_functions_with_one_name_stay_apart)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const struct module *module = catalog_module(&catalog, "/bin/a", NULL);
	const struct symbol *first = catalog_symbol(&catalog, module, "init", 0x10);

	ck_assert_ptr_ne(catalog_symbol(&catalog, module, "init", 0x20), first);
	ck_assert_ptr_eq(catalog_symbol(&catalog, module, "init", 0x10), first);
}

TEST(frames_keep_their_place_and_id_as_the_catalog_grows)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct frame key = { .module = catalog_module(&catalog, "/bin/a", NULL) };
	const struct frame *first = catalog_frame(&catalog, &key);

	for (key.offset = 0; key.offset < 5000; key.offset++)
		ck_assert_uint_eq(catalog_frame(&catalog, &key)->id, key.offset);
	key.offset = 0;
	ck_assert_ptr_eq(catalog_frame(&catalog, &key), first);
	key.is_return = true;
	ck_assert_ptr_ne(catalog_frame(&catalog, &key), first);
}

TEST(sweep_frees_what_is_weak_and_not_marked)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const struct module *gone = catalog_weak_module(&catalog, "/gone", NULL);
	const struct module *marked = catalog_weak_module(&catalog, "/marked", NULL);
	const struct module *lasting = catalog_weak_module(&catalog, "/lasting", NULL);
	uint32_t free_id = gone->id;

	ck_assert_ptr_eq(catalog_module(&catalog, "/lasting", NULL), lasting);
	catalog_mark_module(marked);
	catalog_sweep(&catalog);
	ck_assert_uint_eq(catalog_name_count(&catalog), 4);
	ck_assert_ptr_eq(catalog_weak_module(&catalog, "/marked", NULL), marked);
	ck_assert_uint_eq(catalog_weak_module(&catalog, "/new", NULL)->id, free_id);
	ck_assert_uint_eq(catalog_weak_module(&catalog, "/newer", NULL)->id, 3);
	catalog_sweep(&catalog);
	ck_assert_uint_eq(catalog_name_count(&catalog), 2);
	ck_assert_str_eq(lasting->path, "/lasting");
}

TEST(strings_that_survive_a_sweep_are_still_found)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const char *strings[2700];
	char text[16];

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		snprintf(text, sizeof(text), "%zu", i);
		strings[i] = catalog_weak_string(&catalog, text);
		catalog_mark_string(i % 3 ? NULL : strings[i]);
	}
	catalog_sweep(&catalog);
	ck_assert_uint_eq(catalog_name_count(&catalog), ARRAY_SIZE(strings) / 3);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i += 3)
		ck_assert_ptr_eq(catalog_weak_string(&catalog, strings[i]), strings[i]);
}
