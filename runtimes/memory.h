/*
 * How a runtime reads its target, for what changes too seldom to be captured with each sample.
 *
 * The reads of a live process are logged, and a raw recording keeps each sample's log. When that
 * sample is unwound again, the same reads are answered from the log. An entry of it is an address
 * and a size, as varints, and the bytes.
 */
#pragma once

#include "core/buffer.h"
#include "core/error.h"
#include "core/vector.h"

/* All zeros but for @is_live is a new one. */
struct runtime_memory {
	bool is_live;
	uint32_t tid;
	struct buffer log;
	VECTOR(struct logged_read {
		uint64_t address;
		size_t size;
		const uint8_t *bytes;
	}) logged;	  /* from a recording, by address and then by size */
	uint32_t pid;	  /* optional: it is read through if the thread has exited */
	uint64_t time_ns; /* of this sample's reads, once that has been asked for */
};

/* Fails unless all of it can be read. The process goes on running, so trust no value. */
bool runtime_memory_read(struct runtime_memory *memory, uint64_t address, void *to, size_t size);

/* Reads a C string, and cuts it to fit in @size. If it fails, @to is empty. */
bool runtime_memory_read_string(struct runtime_memory *memory, uint64_t address, char *to,
				size_t size);

/*
 * When this sample's reads are made, on the clock of its time: what they find holds for all samples
 * up to then. It is logged as a read at address 0, so a replay has the same answer, or else 0.
 */
uint64_t runtime_memory_time(struct runtime_memory *memory);

/* Begins a sample of the thread @tid. Unless that is live, its @log must outlast the reads. */
MUST_CHECK struct error *runtime_memory_begin(struct runtime_memory *memory, uint32_t tid,
					      const uint8_t *log, size_t log_size);
void runtime_memory_deinit(struct runtime_memory *memory);
