#include "pipeline/pipeline.h"
#include "report/summary.h"
#include "tests/formats/recording_fixture.h"

#define SERVER_PID 1
#define CODE 0x1000
#define PROGRAM_COUNT 40000

static void give(struct pipeline *pipeline, uint32_t pid, uint64_t step, struct event event)
{
	event.pid = event.tid = pid;
	event.time_ns = START_NS + step * NS_PER_MS;
	assert_ok(stage_take(pipeline->head, &event));
}

static void start(struct pipeline *pipeline, uint32_t pid, uint64_t step, const char *path)
{
	give(pipeline, pid, step, (struct event){ EVENT_EXEC, .comm = path + 1 });
	give(pipeline, pid, step,
	     (struct event){ EVENT_MAPPING, .mapping = { CODE, 2 * CODE, .path = path } });
}

static void sample(struct pipeline *pipeline, uint32_t pid, uint64_t step)
{
	const uint64_t chain[] = { CODE };

	give(pipeline, pid, step,
	     (struct event){ EVENT_SAMPLE, .sample = { .period = 1,
						       .user_chain = chain,
						       .user_depth = 1,
						       .user_chain_end = STACK_NO_RULE } });
}

/* Counts the samples whose frame is in the program that their thread is named for. */
static size_t count_in_own_program(struct transcript *read)
{
	char *lines = (char *)buffer_string(&read->lines);
	size_t count = 0;

	for (char *line; (line = strsep(&lines, "\n"));) {
		char name[32], word[36];

		if (sscanf(line, "sample%*[^/]/%31s", name) != 1)
			continue;
		snprintf(word, sizeof(word), " %s ", name);
		count += strstr(line, word) != NULL;
	}
	return count;
}

/* Each program has a name, a path and a module of its own. */
TEST(names_of_ended_programs_are_freed_and_those_of_live_ones_kept)
{
	CLEANUP(take_deinit) struct take take;
	OWNED(stage_free) struct stage *summary = summary_stage_new();
	CLEANUP(pipeline_deinit) struct pipeline pipeline;
	CLEANUP(transcript_deinit) struct transcript read;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	size_t most = 0;
	char path[32];

	take_start(&take, false, 0);
	summary->next = take.writer;
	assert_ok(
		pipeline_init(&pipeline, &(struct pipeline_options){ 0 }, &take.catalog, summary));
	start(&pipeline, SERVER_PID, 0, "/server");
	for (uint32_t pid = 2; pid < PROGRAM_COUNT; pid++) {
		snprintf(path, sizeof(path), "/program-%u", pid);
		start(&pipeline, pid, pid, path);
		sample(&pipeline, pid, pid);
		give(&pipeline, pid, pid, (struct event){ EVENT_EXIT });
		if (pid % 100 == 0)
			sample(&pipeline, SERVER_PID, pid);
		assert_ok(pipeline_limit_memory(&pipeline));
		most = MAX(most, catalog_name_count(&take.catalog));
	}
	ck_assert_uint_lt(most, PROGRAM_COUNT);
	summary_explain(summary, &text);
	ck_assert_ptr_nonnull(strstr(buffer_string(&text), "no name: 399 in /server"));

	take_finish(&take);
	assert_ok(read_bytes(take.file.bytes, take.file.size, &read));
	ck_assert_uint_eq(count_in_own_program(&read), PROGRAM_COUNT - 2 + 399);
}
