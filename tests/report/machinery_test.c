#include "pipeline/language_stage.h"
#include "pipeline/replay/filter.h"
#include "report/selection.h"
#include "tests/report/profile_fixture.h"

static void mark(struct made *made)
{
	static const char *const methods[] = { "serve@app.py", "parse@app.py" };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		made_frame(made, methods[i])->language = 3;
	made_frame(made, "call")->machinery = MACHINERY_DISPATCH;
	made_frame(made, "osr")->machinery = MACHINERY_REPLACEMENT;
	made_frame(made, "import")->machinery = MACHINERY_SERVICE;
	made_frame(made, "collect")->machinery = MACHINERY_SERVICE;
}

/* The language is part of what identifies a frame, so it is set only once the stack is made. */
static void check(const char *stack, struct selection selection, const char *expected)
{
	OWNED(made_free) struct made *made = made_new();
	const struct module *separator = catalog_module(&made->catalog, "--", NULL);
	struct frame *label = made_frame(made, "--@--");

	made_sample(made, stack, 7);
	*label =
		(struct frame){ separator, 0, FRAME_JIT, .id = label->id, .symbol = label->symbol };
	mark(made);
	assert_ok(selection_apply(&selection, profile_of(made->profile)));
	ck_assert_str_eq(made_view(made, "folded"), expected);
}

TEST(machinery_on_the_way_to_a_languages_frame_is_hidden)
{
	check("main import call serve@app.py call import qsort call parse@app.py",
	      (struct selection){ 0 }, "app;main;serve;qsort;parse 7\n");
}

TEST(runtimes_work_at_the_leaf_stays_with_what_it_calls)
{
	check("main call serve@app.py call collect memset", (struct selection){ 0 },
	      "app;main;serve;collect;memset 7\n");
}

TEST(time_in_dispatch_is_its_callers_own)
{
	check("main serve@app.py call call", (struct selection){ 0 }, "app;main;serve 7\n");
}

TEST(stack_without_a_languages_frame_keeps_its_machinery)
{
	check("main call collect", (struct selection){ 0 }, "app;main;call;collect 7\n");
}

TEST(call_that_was_replaced_on_the_stack_is_one_frame_and_recursion_stays)
{
	check("serve@app.py call serve@app.py call osr osr import serve@app.py serve@app.py",
	      (struct selection){ 0 }, "app;serve;serve;serve 7\n");
}

TEST(replaced_call_is_one_frame_in_a_selection_of_its_language)
{
	check("main serve@app.py osr serve@app.py qsort", (struct selection){ .languages = BIT(3) },
	      "app;serve 7\n");
}

TEST(replacement_without_a_frame_of_the_new_code_keeps_its_caller)
{
	check("serve@app.py osr qsort call parse@app.py osr", (struct selection){ 0 },
	      "app;serve;qsort;parse 7\n");
}

TEST(wakers_replaced_call_is_one_frame)
{
	check("serve@app.py osr --@-- osr parse@app.py osr call parse@app.py call serve@app.py",
	      (struct selection){ 0 }, "app;serve;--;parse;serve 7\n");
}

TEST(machinery_is_shown_on_request)
{
	check("import serve@app.py call", (struct selection){ .shows_machinery = true },
	      "app;import;serve;call 7\n");
}

TEST(focus_sees_the_machinery)
{
	check("import serve@app.py", (struct selection){ .focus = "import" }, "app;serve 7\n");
}

TEST(wait_and_its_waker_are_judged_apart_and_the_waker_from_its_leaf)
{
	check("import serve@app.py collect --@-- collect call parse@app.py import main",
	      (struct selection){ 0 }, "app;serve;collect;--;collect;parse;main 7\n");
}

/* Takes @stage, and gives the folded stacks that come through it. @words has the leaf first. */
static void check_stage(struct stage *stage, const char *const *words, const char *expected)
{
	OWNED(made_free) struct made *made = made_new();
	struct event event = made->next;
	struct frame *frames[8];

	for (; *words; words++)
		frames[event.sample.stack.depth++] = made_frame(made, *words);
	event.sample.stack.frames = frames;
	event.sample.period = 7;
	mark(made);
	stage->next = made->summary;
	assert_ok(stage_take(stage, &event));
	stage->free(stage);
	ck_assert_str_eq(made_view(made, "folded"), expected);
}

TEST(replaced_call_is_one_frame_among_a_languages_own)
{
	check_stage(language_stage_new((struct language_choice){ .only = BIT(3) }, NULL),
		    (const char *[]){ "osr", "serve@app.py", "osr", "call", "serve@app.py", "call",
				      "serve@app.py", NULL },
		    "app;serve;serve 7\n");
}

TEST_ROWS(time_in_dispatch_is_chosen_by_its_callers_module, 2)
{
	const struct filter_options options = { .dsos = "app.py" };
	struct stage *filter;

	assert_ok(filter_stage_new(&options, 0, (struct closed_range){ 0 }, NULL, &filter));
	check_stage(filter, (const char *[]){ row ? "collect" : "call", "serve@app.py", NULL },
		    row ? "" : "app;serve;call 7\n");
}
