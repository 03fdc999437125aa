#include "pipeline/track/hosts.h"
#include "tests/support/unit.h"

enum {
	MAIN = 100,
	EARLY,
	LATE
};

static bool changes(struct hosts *hosts, enum event_type type, uint32_t tid)
{
	static const struct interpreter interpreter;
	OWNED(image_release) struct image *image = NULL;
	struct event event = { type, MAIN, tid, .fork = { MAIN, MAIN } };
	bool has_changed;

	assert_ok(image_open("/proc/self/exe", &image));
	if (type == EVENT_MAPPING)
		event.mapping = (struct mapping_event){ .end = KIB,
							.image = image,
							.interpreter = &interpreter };
	assert_ok(hosts_follow(hosts, &event, &has_changed));
	return has_changed;
}

TEST(process_has_its_interpreter_until_its_last_thread_exits)
{
	CLEANUP(hosts_deinit) struct hosts hosts = { 0 };

	ck_assert(!changes(&hosts, EVENT_COMM, EARLY));
	ck_assert(changes(&hosts, EVENT_MAPPING, MAIN));
	ck_assert(!changes(&hosts, EVENT_FORK, LATE));
	ck_assert(!changes(&hosts, EVENT_EXIT, MAIN));
	ck_assert(!changes(&hosts, EVENT_EXIT, LATE));
	ck_assert_ptr_nonnull(hosts_find(&hosts, MAIN));
	ck_assert(changes(&hosts, EVENT_EXIT, EARLY));
	ck_assert_ptr_null(hosts_find(&hosts, MAIN));
}
