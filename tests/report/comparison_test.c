#include "report/comparison.h"
#include "report/stable_name.h"
#include "tests/report/profile_fixture.h"

static struct made *made_pair(void)
{
	struct made *made =
		made_with((struct profile_options){ .keep_apart = true, .in_time = true });

	made->is_comparison = true;
	made->options.children = false;
	return made;
}

TEST(even_slowdown_shows_though_the_shares_stay)
{
	OWNED(made_free) struct made *made = made_pair();

	made_sample(made, "main parse", 300);
	made_sample(made, "main print", 100);
	made_recording(made);
	made_sample(made, "main parse", 450);
	made_sample(made, "main print", 150);
	assert_holds(
		made_view(made, "text"),
		"         300          450         +150   +50.0%    75.00%    75.00%  parse\n"
		"         100          150          +50   +50.0%    25.00%    25.00%  print\n");
	made->options.children = true;
	assert_holds(made_view(made, "text"),
		     "         400          600         +200   +50.0%   100.00%   100.00%  main\n");
}

/* Each recording has one sample, of a period of 20 and then of 200. */
static struct made *made_at_rates(const char *name, enum trigger_kind kind, uint64_t old_hz,
				  uint64_t new_hz)
{
	struct made *made = made_pair();

	made_trigger_of(made, (struct trigger){ 1, name, .frequency_hz = old_hz, .kind = kind });
	made_sample(made, "main", 20);
	made_recording(made);
	made_trigger_of(made, (struct trigger){ 1, name, .frequency_hz = new_hz, .kind = kind });
	made_sample(made, "main", 200);
	return made;
}

TEST(cycles_are_compared_as_time_and_other_events_as_counts)
{
	OWNED(made_free) struct made *cycles = made_at_rates("cycles", TRIGGER_CYCLES, 1000, 100);
	OWNED(made_free) struct made *faults = made_at_rates("faults", TRIGGER_OTHER, 1000, 0);

	ck_assert_str_eq(made_view(cycles, "folded"), "main 1000000 10000000\n");
	ck_assert_str_eq(made_view(faults, "folded"), "main 20 200\n");
}

TEST(time_is_not_compared_with_a_count)
{
	OWNED(made_free) struct made *made = made_at_rates("cycles", TRIGGER_CYCLES, 1000, 0);
	struct view view = { profile_of(made->profile) };

	assert_fails(comparison_choose_events(&view), "record both with -F");
}

TEST(functions_match_across_builds_threads_and_files)
{
	OWNED(made_free) struct made *made = made_pair();

	made_sample(made, "main@/bin/old sort.llvm.123@/bin/old", 5);
	made_sample(made, "main@/bin/old dropped@/bin/old", 1);
	made_recording(made);
	made_thread(made, 20, 20, "new");
	made_sample(made, "main@/bin/new sort.llvm.987@/bin/new", 7);
	made_sample(made, "main@/bin/new added@/bin/new", 2);
	ck_assert_str_eq(made_view(made, "folded"), "main;added 0 2\n"
						    "main;dropped 1 0\n"
						    "main;sort 5 7\n");
	assert_holds(made_view(made, "text"), "gone");
	assert_holds(made_view(made, "svg"), "<title>sort (1 samples, 7, 77.78%; was 5, 83.33%)");
}

TEST(stable_names_lose_only_what_differs_between_builds)
{
	static const char *const names[][2] = {
		{ "core::fmt::write::h5d7b9f2c1a3e4b60", "core::fmt::write" },
		{ "app[3c1c0f7a9e2b4d58]::run::<alloc[f00dfeedbeef123]::Vec>",
		  "app::run::<alloc::Vec>" },
		{ "walk.isra.0.cold", "walk" },
		{ "f.__uniq.1234.llvm.77", "f" },
		{ "grow(int) [clone .constprop.0] [clone .cold]", "grow(int)" },
		{ "fill(char (&) [16])", "fill(char (&) [16])" },
		{ "main.partition", "main.partition" },
		{ "net.part.Read", "net.part.Read" },
		{ "libz.so.1+0x3e10", "libz.so.1+0x3e10" },
		{ "[unknown]+0xffffffff81000010", "[unknown]+0xffffffff81000010" },
		{ "void A$$Lambda$14/0x0000000800c03000.run()", "void A$$Lambda$14.run()" },
		{ "int B.f(A$$Lambda/0x00007f3c84001200)", "int B.f(A$$Lambda)" },
		{ "a/A$$Lambda$3.0x0000000800c01000.run_[i]", "a/A$$Lambda$3.run" },
		{ "A$$Lambda$3+0x0000000800c01000/1831932724::run", "A$$Lambda$3::run" },
		{ "LambdaForm$MH/0x0000000800c01400.invoke", "LambdaForm$MH.invoke" },
		{ "JS:~parse /app/1/a.js:3:15", "JS:parse /app/1/a.js:3:15" },
		{ "JS:o*'open a.js:1:1", "JS:open a.js:1:1" },
		{ "JS:open a.js:1:1", "JS:open a.js:1:1" },
		{ "LazyCompile:*open a.js:1", "JS:open a.js:1" },
		{ "Script:^ a.js:1:1", "Script: a.js:1:1" },
		{ "JS:fib-3-liftoff", "JS:fib-3" },
		{ "JS:", "JS:" },
		{ "Function::~Function()", "Function::~Function()" },
		{ "void [app] A::Run()[OptimizedTier1]", "void [app] A::Run()" },
		{ "runtime.memmove.abi0", "runtime.memmove" },
		{ "main.abi0.func1", "main.abi0.func1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CLEANUP(buffer_deinit) struct buffer name = { 0 };

		stable_name_add(&name, names[i][0]);
		ck_assert_str_eq(buffer_string(&name), names[i][1]);
	}
}
