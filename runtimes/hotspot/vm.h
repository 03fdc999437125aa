/*
 * One running HotSpot, and how its objects are read.
 *
 * They are read some time after the sample, when their memory may have been freed and used again.
 * So all that is cached has a period in which it is known to hold.
 */
#pragma once

#include "core/arena.h"
#include "runtimes/hotspot/layout.h"

struct hotspot_vm {
	struct hotspot_build *build;
	uint64_t bias; /* what the process adds to the file's addresses */
	struct hotspot_layout layout;
	struct runtime_sample sample; /* the current one */
	struct arena arena;	      /* for all that is cached */
	bool lacks_memory;
	size_t read_budget; /* in bytes: what is left for this sample */

	/* HotSpot counts the classes that it unloads, before it frees their methods. */
	uint64_t unloaded_address; /* of that counter, or 0 with -XX:-UsePerfData */
	uint64_t unloaded_count;
	uint64_t unloaded_read_ns;
	uint64_t unloaded_ns; /* when a class was last found to have gone, or 0 */
};

struct hotspot_period {
	uint64_t start_ns; /* before this, its address may have held something else */
	uint64_t read_ns;  /* for a later sample, it may have to be read again */
};

/* The time of the present reads, which is not before the sample's. */
uint64_t hotspot_vm_now(struct hotspot_vm *vm);

/* Finds the counter, once the layout is known. */
void hotspot_vm_find_counter(struct hotspot_vm *vm);

/* Brings @vm->unloaded_ns up to date. */
void hotspot_vm_read_counter(struct hotspot_vm *vm);

/* False once the process has ended. */
bool hotspot_vm_is_readable(struct hotspot_vm *vm);

/* Zeros in the arena; or NULL, with @vm->lacks_memory set. */
void *hotspot_vm_allocate(struct hotspot_vm *vm, size_t size);

bool hotspot_vm_read(struct hotspot_vm *vm, uint64_t address, void *to, size_t size);

/* A copy of some memory, in @to. The cursor has failed if that cannot be read, or is too much. */
struct cursor hotspot_vm_copy(struct hotspot_vm *vm, uint64_t address, uint64_t size,
			      struct buffer *to);

/* A copy of an object. */
struct hotspot_object {
	const struct hotspot_layout *layout;
	uint64_t address;
	size_t size;
	uint8_t bytes[HOTSPOT_MAX_TYPE_SIZE];
};

bool hotspot_vm_read_object(struct hotspot_vm *vm, uint64_t address, enum hotspot_type type,
			    struct hotspot_object *object);

/* These give 0 for a field that the version lacks, or that cannot be read. */
int64_t hotspot_field_in(const struct hotspot_layout *layout, struct cursor object,
			 enum hotspot_field field);

static inline int64_t hotspot_field(const struct hotspot_object *object, enum hotspot_field field)
{
	return hotspot_field_in(object->layout, cursor_over(object->bytes, object->size), field);
}

/* @address is that of the object, or 0 for a static field. */
uint64_t hotspot_vm_read_field(struct hotspot_vm *vm, uint64_t address, enum hotspot_field field);

/* Where a field points. It is an address in some versions, and in others an offset from @base. */
static inline uint64_t hotspot_field_address(const struct hotspot_object *object,
					     enum hotspot_field field, uint64_t base)
{
	return (object->layout->members[field].is_pointer ? 0 : base) +
	       hotspot_field(object, field);
}

/* A number in HotSpot's UNSIGNED5 coding. */
uint32_t hotspot_unsigned5(const struct hotspot_layout *layout, struct cursor *from);
