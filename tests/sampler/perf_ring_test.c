/* Only Intel's precise sampling writes this record, so the ring here is made by hand. */
#include "sampler/perf/perf_sampler.h"
#include "sampler/perf/side_band.h"
#include "tests/support/unit.h"

#define LOST 3
#define TIME_NS 1000

TEST(samples_that_the_hardware_drops_are_counted_by_both_backends)
{
	/* As perf_event_open(2) lays it out. */
	struct memory {
		struct perf_event_mmap_page control;
		struct {
			struct perf_event_header header;
			uint64_t lost;
			uint32_t pid, tid;
			uint64_t time_ns;
		} record;
	} memory = {
		{ .data_offset = offsetof(struct memory, record),
		  .data_size = 4 * KIB,
		  .data_head = sizeof(memory.record) },
		{ { PERF_RECORD_LOST_SAMPLES, 0, sizeof(memory.record) }, LOST, 1, 1, TIME_NS }
	};
	struct perf_event_attr attr = perf_dummy_attr();
	struct perf_ring ring = { .control = &memory.control };
	struct perf_sampler sampler = { .rings = { &ring, 1 }, .attrs = { &attr, 1 } };
	struct side_band side_band = side_band_new();
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	struct drain_round round = { TIME_NS, &batch, &batch };

	assert_ok(perf_sampler_drain(&sampler, &round));
	memory.control.data_tail = 0;
	assert_ok(side_band_drain(&side_band, &sampler.rings, &round));
	ck_assert_uint_eq(batch.entries.count, 2);
	vector_for_each(entry, &batch.entries) {
		ck_assert_int_eq(entry->event->type, EVENT_LOSS);
		ck_assert_int_eq(entry->event->loss.kind, LOSS_SAMPLES);
		ck_assert_uint_eq(entry->event->loss.count, LOST);
		ck_assert_uint_eq(entry->time_ns, TIME_NS);
	}
}
