#include "modules/jit/debug_reader.h"
#include "pipeline/live/jit_watch.h"
#include "pipeline/track/opener.h"
#include "tests/programs/jit_object.h"
#include "tests/support/unit.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): gdb's name for it. */
struct jit_descriptor __jit_debug_descriptor = { 1 };

static struct batch *follow(struct jit_watch *watch, struct event event)
{
	struct batch *batch = calloc(1, sizeof(*batch));

	event.pid = event.tid = getpid();
	event.time_ns = jit_now_ns();
	assert_ok(batch_add(batch, &event));
	assert_ok(jit_watch_follow(watch, batch));
	return batch;
}

TEST(object_is_copied_before_its_process_has_a_sample)
{
	OWNED(store_free) struct store *store = store_new(&(struct search_paths){ 0 });
	CLEANUP(jit_watch_deinit) struct jit_watch watch = { store };
	OWNED(opener_free_batch) struct batch *sampled = NULL;
	const struct debug_news *news;
	struct jit_entry entry;

	jit_register(&__jit_debug_descriptor, &entry, "object", sizeof("object"));
	opener_free_batch(
		follow(&watch, (struct event){ EVENT_MAPPING, .mapping.kind = FRAME_JIT }));
	jit_unregister(&__jit_debug_descriptor, &entry);
	sampled = follow(&watch, (struct event){ EVENT_SAMPLE });
	news = sampled->entries.items[0].event->jit_news;
	ck_assert(news && news->changes.count);
	ck_assert_str_eq((const char *)news->changes.items[0].bytes, "object");
}

TEST(process_without_generated_code_is_not_watched)
{
	CLEANUP(jit_watch_deinit) struct jit_watch watch = { 0 };
	OWNED(opener_free_batch)
	struct batch *batch = follow(&watch, (struct event){ EVENT_SAMPLE });

	ck_assert(!watch.processes.count && !watch.due_ns &&
		  !batch->entries.items[0].event->jit_news);
}
