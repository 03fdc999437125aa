/* Reads what a BPF program has captured, in the layout of bpf/record.h. */
#pragma once

#include "core/event.h"

/* A sample, and what it points to besides the record's own bytes. */
struct bpf_sample {
	struct event event;
	struct snapshot snapshot;
	char comm[17];
	uint64_t cgroup_id;
	const struct dwprof_ids *ids;
	uint32_t id_count;
};

/* @bytes must be aligned to 8, and outlive @sample. */
MUST_CHECK struct error *bpf_record_decode(const void *bytes, size_t size,
					   struct bpf_sample *sample);

/* Gives the event the ids that a PID namespace has for it. Fails if it has none. */
bool bpf_sample_enter_namespace(struct bpf_sample *sample, uint32_t pid_namespace);
