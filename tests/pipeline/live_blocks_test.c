#include "pipeline/live/live_blocks.h"
#include "tests/support/unit.h"

#define PID 7
#define ID 9

struct counter {
	struct stage stage;
	uint64_t bytes;
	struct frame leaf;
};

static struct error *count(struct stage *stage, struct event *event)
{
	struct counter *counter = container_of(stage, struct counter, stage);

	counter->bytes += event->sample.period;
	if (event->sample.stack.depth)
		counter->leaf = *event->sample.stack.frames[0];
	return NULL;
}

static struct counter report(struct live_blocks *live)
{
	struct counter counter = { { count } };

	assert_ok(live_blocks_report(
		live, &(struct live_blocks_report){ &(struct stage){ .next = &counter.stage } }));
	return counter;
}

/* Each is an allocation, whose size is its time, or if negative a free. All have one id. */
static const struct {
	int times[5];
	uint64_t live_bytes;
} orders[] = {
	{ { 10 }, 10 },
	{ { 10, -11 }, 0 },
	{ { -11, 10 }, 0 },
	{ { -11, 12 }, 12 },
	{ { 10, 12, -11 }, 12 },
	{ { -11, 12, 10 }, 12 },
	{ { -11, 12, -13, 10 }, 0 },
};

TEST_ROWS(no_order_of_arrival_makes_a_false_leak, ARRAY_SIZE(orders))
{
	CLEANUP(live_blocks_deinit) struct live_blocks live = { 0 };

	for (const int *time = orders[row].times; *time; time++) {
		const struct event sample = { EVENT_SAMPLE, PID, PID, *time,
					      .sample.period = *time };
		const struct event freed = { EVENT_FREE, PID, PID, -*time, .block = ID };

		assert_ok(*time > 0 ? live_blocks_allocate(&live, &sample, ID)
				    : live_blocks_free(&live, &freed));
	}
	ck_assert_uint_eq(report(&live).bytes, orders[row].live_bytes);
	assert_ok(live_blocks_expire(&live, 60 * NS_PER_S));
	ck_assert_uint_eq(live.blocks.owners.count, orders[row].live_bytes != 0);
}

TEST(stack_of_a_live_block_outlives_its_catalog)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 }, shelter = { 0 };
	CLEANUP(live_blocks_deinit) struct live_blocks live = { 0 };
	const struct module *module = catalog_weak_module(&catalog, "/bin/shop", NULL);
	struct frame *frame = catalog_frame(&catalog, &(struct frame){ module, 0x1234 });
	const struct source_line lines[] = {
		{ catalog_symbol(&catalog, module, "push", SYMBOL_NO_START), NULL, 3 },
		{ NULL, catalog_weak_string(&catalog, "shop.c"), 42 },
	};
	const struct event sample = { EVENT_SAMPLE, PID, PID,
				      .sample = { .period = 1, .stack = { &frame, 1 } } };
	struct frame leaf;

	frame->symbol = catalog_symbol(&catalog, module, "sell", 0x1200);
	ck_assert(catalog_set_lines(&catalog, frame, lines, ARRAY_SIZE(lines)));
	assert_ok(live_blocks_allocate(&live, &sample, ID));
	assert_ok(live_blocks_move(&live, &shelter));
	catalog_forget_frames(&catalog);
	catalog_sweep(&catalog);
	assert_ok(live_blocks_move(&live, &catalog));
	catalog_deinit(&shelter);
	leaf = report(&live).leaf;
	ck_assert_ptr_eq(catalog_frame(&catalog, &leaf)->symbol, leaf.symbol);
	ck_assert_str_eq(leaf.module->path, "/bin/shop");
	ck_assert_str_eq(leaf.symbol->name, "sell");
	ck_assert_str_eq(leaf.lines[0].inlined->name, "push");
	ck_assert_str_eq(leaf.lines[1].file, "shop.c");
}
