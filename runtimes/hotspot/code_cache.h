/* Finds the blob of generated code at an address. The code cache is a few heaps of such blobs. */
#pragma once

#include "core/regions.h"
#include "runtimes/hotspot/scopes.h"

#define HOTSPOT_MAX_HEAPS 8
#define HOTSPOT_STUB_NAME_SIZE 80
#define HOTSPOT_INTERPRETER_NAME "Interpreter"

enum hotspot_blob_kind {
	BLOB_STUBS,
	BLOB_INTERPRETER,
	BLOB_NMETHOD,
};

struct hotspot_blob {
	struct hotspot_period period;
	uint64_t first_read_ns;
	const struct hotspot_blob *predecessor; /* which was in use just before that, or NULL */
	uint64_t start, end;			/* of its block in the heap */
	uint64_t identity; /* an nmethod's compile id, or else the address of its name */
	enum hotspot_blob_kind kind;
	uint32_t frame_size; /* in bytes, with the return address; 0 if it has no fixed one */
	uint64_t body;	     /* the first address at which it is sure to have that frame */
	const char *name;    /* unless it is an nmethod */

	/* Of an nmethod. */
	struct hotspot_scope own; /* the method that was compiled */
	struct hotspot_points points;
	uint64_t stubs;		     /* where its own code ends */
	uint64_t deopt_handlers[2];  /* the return addresses of a frame that is deoptimised... */
	uint32_t original_pc_offset; /* ...which keeps the true one here */
};

struct hotspot_heap {
	uint64_t start, end;
	uint64_t segment_map;
	unsigned segment_shift;
};

struct hotspot_code_cache {
	struct hotspot_vm *vm;
	size_t heap_count;
	struct hotspot_heap heaps[HOTSPOT_MAX_HEAPS];
	struct regions blobs;
	uint64_t twin_ns; /* when an nmethod was last found in the place of its twin, or 0 */
};

void hotspot_code_cache_init(struct hotspot_code_cache *cache, struct hotspot_vm *vm);
void hotspot_code_cache_deinit(struct hotspot_code_cache *cache);

/* Returns false if there are none yet. */
bool hotspot_code_cache_read_heaps(struct hotspot_code_cache *cache);

/* The heap that holds @address, or NULL. */
const struct hotspot_heap *hotspot_code_cache_heap(const struct hotspot_code_cache *cache,
						   uint64_t address);

/* The blob is in the arena. It may be newer than the sample, as its period says. Or NULL. */
struct hotspot_blob *hotspot_code_cache_find(struct hotspot_code_cache *cache, uint64_t address);
