/* The names, files and lines of Java methods. The collector moves none of what they come from. */
#pragma once

#include "core/map.h"
#include "runtimes/hotspot/vm.h"

/* For a method that runs, but at no known bytecode. */
#define HOTSPOT_NO_BCI (-1)

struct hotspot_line {
	uint16_t bci; /* the index of its first bytecode */
	uint16_t number;
	struct frame *frame; /* made on first use */
};

struct hotspot_method {
	struct hotspot_period period;
	uint64_t sampled_ns;	/* of the sample for which it was last read */
	uint64_t bytecode;	/* its address */
	uint32_t bytecode_size; /* 0 for a native method */
	struct symbol *symbol;
	const char *file; /* or NULL */
	uint32_t line_count;
	struct hotspot_line lines[]; /* by bci. The first is for HOTSPOT_NO_BCI */
};

/* The owner sets the first, and leaves the rest zeros. */
struct hotspot_methods {
	struct hotspot_vm *vm;
	struct map by_address;
};

/* The Method that was at @address at the time of the sample; or NULL if that is not certain. */
struct hotspot_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t address);

/* These return NULL without memory. */
struct frame *hotspot_method_frame(struct catalog *catalog, struct hotspot_method *method,
				   int32_t bci);

/* A frame of Java that stands for no known method. Its @name is in brackets. */
struct frame *hotspot_placeholder_frame(struct catalog *catalog, const char *name);
