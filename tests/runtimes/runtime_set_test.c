/* The seam between runtimes and the pipeline, tried with two runtimes that are made up. */
#include "pipeline/track/tracker.h"
#include "tests/support/unit.h"

enum {
	MAIN = 100,
	EARLY,
	LATE,
	CHILD
};

#define CODE 0x10000
#define CODE_SIZE 0x100
#define GENERATED 0x50000
#define NATIVE 0x90000

/* An instance's state is its build, whose one frame stands for all that it is asked about. */
struct toy {
	struct runtime_build common;
	struct frame frame;
	unsigned asked;
	struct cursor calls;
};

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct toy *toy = instance->state = (void *)instance->build;

	toy->calls = sample->calls;
	return NULL;
}

static void free_state(void *state)
{
}

static bool claims_generated(const void *state, uint64_t address)
{
	return address == GENERATED;
}

static struct error *expand(void *state, const struct native_frame *native, frame_list *frames)
{
	struct toy *toy = state;

	toy->asked++;
	TRY_ALLOC(vector_push(frames, &toy->frame));
	return NULL;
}

static const struct runtime interpreter = {
	.language = 2, .begin = begin, .free_state = free_state, .expand = expand
};
static const struct runtime compiler = { .language = 3,
					 .begin = begin,
					 .free_state = free_state,
					 .claims_generated = claims_generated,
					 .expand = expand };

TEST_ROWS(each_runtime_of_a_process_is_asked_only_about_the_code_that_it_claims, 2)
{
	struct toy second = { { &compiler, CODE_SIZE, .description.code_size = CODE_SIZE } };
	struct toy first = { { &interpreter, 0, .description.code_size = CODE_SIZE,
			       .next = &second.common } };
	struct frame native = { .kind = FRAME_USER }, generated = { .kind = FRAME_JIT };
	struct frame *walked[] = { &generated, &generated, &native, &native, &native };
	const struct frame_position positions[] = {
		{ GENERATED }, { GENERATED + 1 }, { CODE }, { NATIVE }, { CODE + CODE_SIZE }
	};
	struct unwound unwound = { { walked, ARRAY_SIZE(walked) }, positions };
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };
	CLEANUP(vector_deinit) frame_list frames = { 0 };
	bool hides_first = row;
	const struct frame *expected[] = { &second.frame, &generated,
					   hides_first ? &native : &first.frame, &native,
					   &second.frame };

	assert_ok(runtime_set_map(&set, &(struct mapping_event){ CODE, 2 * CODE }, NULL,
				  &first.common));
	assert_ok(runtime_set_begin(&set, &(struct runtime_sample){ 0 }));
	assert_ok(runtime_set_expand(&set, hides_first ? BIT(2) : 0, &unwound, &frames));
	for (size_t i = 0; i < ARRAY_SIZE(walked); i++)
		ck_assert_ptr_eq(unwound.stack.frames[i], expected[i]);
	ck_assert_uint_eq(first.asked, !hides_first);
	ck_assert_uint_eq(second.asked, 2);
}

/* Row 1 cuts the last section short. */
TEST_ROWS(each_runtime_gets_its_own_section_of_the_calls, 2)
{
	_Alignas(uint64_t) const uint32_t calls[] = { 3, 8, 30, 31, 9, 0, 2, 16, 20, 21, 22, 23 };
	struct toy second = { { &compiler, CODE_SIZE } };
	struct toy first = { { &interpreter, .next = &second.common } };
	const struct runtime_sample sample = { .calls = cursor_over(calls, sizeof(calls) - row) };
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };

	assert_ok(runtime_set_map(&set, &(struct mapping_event){ CODE, 2 * CODE }, NULL,
				  &first.common));
	assert_ok(runtime_set_begin(&set, &sample));
	ck_assert_uint_eq(first.calls.size, row ? 0 : 16);
	ck_assert_uint_eq(cursor_u32(&first.calls), row ? 0 : 20);
	ck_assert_uint_eq(second.calls.size, 8);
	ck_assert_uint_eq(cursor_u32(&second.calls), 30);
}

/* Gives the event, and then says whether the process @pid has a runtime. */
static bool has_runtime_after(struct tracker *tracker, uint32_t pid, struct event event)
{
	static uint64_t time_ns;
	const struct process *process;

	event.time_ns = time_ns += 2 * PROCESS_EXIT_GRACE_NS;
	assert_ok(tracker_apply(tracker, &event));
	assert_ok(tracker_apply(tracker, &(struct event){ EVENT_TICK, .time_ns = 2 * time_ns }));
	process = process_table_find(&tracker->processes, pid);
	return process && process->runtimes.instances.count;
}

TEST(process_has_its_runtime_until_its_last_thread_exits_and_a_child_until_its_exec)
{
	const struct runtime_build build = { &interpreter, .description.code_size = CODE_SIZE };
	const struct pipeline_options options = { 0 };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(stage_free) struct stage *stage = &tracker_new(&options, &catalog, NULL)->stage;
	struct tracker *tracker = container_of(stage, struct tracker, stage);
	const struct fork_event by_main = { MAIN, MAIN };

	ck_assert(!has_runtime_after(tracker, MAIN,
				     (struct event){ EVENT_COMM, MAIN, MAIN, .comm = "" }));
	ck_assert(!has_runtime_after(tracker, MAIN,
				     (struct event){ EVENT_COMM, MAIN, EARLY, .comm = "" }));
	assert_ok(runtime_set_map(&process_table_find(&tracker->processes, MAIN)->runtimes,
				  &(struct mapping_event){ CODE, 2 * CODE }, NULL, &build));
	ck_assert(has_runtime_after(tracker, CHILD,
				    (struct event){ EVENT_FORK, CHILD, CHILD, .fork = by_main }));
	ck_assert(!has_runtime_after(tracker, CHILD,
				     (struct event){ EVENT_EXEC, CHILD, CHILD, .comm = "" }));
	ck_assert(has_runtime_after(tracker, MAIN,
				    (struct event){ EVENT_FORK, MAIN, LATE, .fork = by_main }));
	ck_assert(has_runtime_after(tracker, MAIN, (struct event){ EVENT_EXIT, MAIN, MAIN }));
	ck_assert(has_runtime_after(tracker, MAIN, (struct event){ EVENT_EXIT, MAIN, LATE }));
	ck_assert(!has_runtime_after(tracker, MAIN, (struct event){ EVENT_EXIT, MAIN, EARLY }));
}

TEST(languages_have_the_numbers_that_the_format_gives)
{
	const struct runtime *runtime;

	for (size_t i = 0; (runtime = runtime_at(i)); i++)
		ck_assert(!runtime->recognise || language_find(runtime->language));
	ck_assert_ptr_null(language_find(0));
	ck_assert_str_eq(language_find(1)->word, "lua");
	ck_assert_str_eq(language_find(2)->word, "java");
}

TEST(reads_of_a_live_process_are_answered_again_from_their_log)
{
	CLEANUP(runtime_memory_deinit) struct runtime_memory live = { .is_live = true };
	CLEANUP(runtime_memory_deinit) struct runtime_memory replay = { 0 };
	char text[] = "0123456789", copy[8] = "";
	uint64_t address = (uintptr_t)text;

	assert_ok(runtime_memory_begin(&live, getpid(), NULL, 0));
	ck_assert(runtime_memory_read(&live, address + 2, copy, 6));
	ck_assert(runtime_memory_read(&live, address + 2, copy, 1));
	ck_assert(!runtime_memory_read(&live, 1, copy, 1));
	memset(text, 0, sizeof(text));
	memset(copy, 0, sizeof(copy));
	assert_ok(runtime_memory_begin(&replay, 0, live.log.bytes, live.log.size));
	ck_assert(runtime_memory_read(&replay, address + 3, copy, 5));
	ck_assert_str_eq(copy, "34567");
	ck_assert(!runtime_memory_read(&replay, address + 3, copy, 6));
	ck_assert(!runtime_memory_read(&replay, address + 1, copy, 2));
}
