/* Runs the unit tests: all of them, or those whose name or file holds the one argument. */
#include "tests/support/unit.h"

/* Only there to end a test that hangs. */
#define TIME_LIMIT_S 120

static struct unit_test *first_test;
static struct unit_test **last_link = &first_test;

void unit_register(struct unit_test *test)
{
	*last_link = test;
	last_link = &test->next;
}

static Suite *select_tests(const char *words)
{
	Suite *suite = suite_create("unit");
	TCase *group = tcase_create("dwprof");

	tcase_set_timeout(group, TIME_LIMIT_S);
	for (const struct unit_test *unit = first_test; unit; unit = unit->next)
		if (strstr(unit->test.name, words) || strstr(unit->test.file, words))
			tcase_add_loop_test(group, &unit->test, 0, unit->rounds);
	suite_add_tcase(suite, group);
	return suite;
}

int main(int argc, char **argv)
{
	SRunner *runner = srunner_create(select_tests(argc > 1 ? argv[1] : ""));

	srunner_run_all(runner, CK_ENV);

	int run = srunner_ntests_run(runner);
	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	if (!run)
		fprintf(stderr, "No unit test has such a name.\n");
	return run && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
