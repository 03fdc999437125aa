#include "runtimes/hotspot/scopes.h"

#include "core/map.h"

/* The compilers inline up to 15 calls deep, and method handles up to 100. */
#define MAX_INLINING_DEPTH 256

#define NO_SCOPE 0

struct reader {
	struct hotspot_vm *vm;
	struct buffer copies[3];
	struct cursor metadata, scopes, pcs;
	struct map by_offset;
};

static void reader_deinit(struct reader *reader)
{
	for (size_t i = 0; i < ARRAY_SIZE(reader->copies); i++)
		buffer_deinit(&reader->copies[i]);
	map_deinit(&reader->by_offset);
}

/* The versions differ in where the three parts are, and in what comes after each. */
static bool copy_parts(struct reader *reader, const struct hotspot_object *nmethod)
{
	const struct hotspot_layout *layout = nmethod->layout;
	const bool is_outside = hotspot_layout_has(layout, FIELD_NMETHOD_IMMUTABLE_DATA);
	uint64_t base = is_outside ? (uint64_t)hotspot_field(nmethod, FIELD_NMETHOD_IMMUTABLE_DATA)
				   : nmethod->address;
	uint64_t pcs = hotspot_field_address(nmethod, FIELD_NMETHOD_PCS, base);
	uint64_t scopes = hotspot_field_address(nmethod, FIELD_NMETHOD_SCOPES, base);
	uint64_t end = hotspot_field_address(
		nmethod, is_outside ? FIELD_NMETHOD_IMMUTABLE_SIZE : FIELD_NMETHOD_DEPENDENCIES,
		base);
	uint64_t metadata =
		hotspot_field_address(nmethod, FIELD_NMETHOD_METADATA, nmethod->address);
	uint64_t metadata_end = scopes;

	if (hotspot_layout_has(layout, FIELD_BLOB_MUTABLE_DATA)) {
		base = hotspot_field(nmethod, FIELD_BLOB_MUTABLE_DATA);
		metadata = base + hotspot_field(nmethod, FIELD_BLOB_RELOCATION_SIZE);
		metadata_end = base + hotspot_field(nmethod, FIELD_BLOB_MUTABLE_SIZE);
	} else if (is_outside) {
		metadata += hotspot_field(nmethod, FIELD_BLOB_DATA);
		metadata_end = nmethod->address + hotspot_field(nmethod, FIELD_BLOB_SIZE);
	}
	reader->pcs = hotspot_vm_copy(reader->vm, pcs, (is_outside ? scopes : end) - pcs,
				      &reader->copies[0]);
	if (!reader->pcs.size)
		return !reader->pcs.failed;
	reader->scopes = hotspot_vm_copy(reader->vm, scopes, (is_outside ? end : pcs) - scopes,
					 &reader->copies[1]);
	reader->metadata =
		hotspot_vm_copy(reader->vm, metadata, metadata_end - metadata, &reader->copies[2]);
	return !reader->scopes.failed && !reader->metadata.failed;
}

/*
 * A scope begins with its caller's offset, its method's number from 1, and its bci plus 1. A caller
 * is written before its callees, which rules out a circle.
 */
static struct hotspot_scope *decode(struct reader *reader, uint32_t offset, unsigned depth)
{
	const struct hotspot_layout *layout = &reader->vm->layout;
	struct hotspot_scope *scope = map_get(&reader->by_offset, offset), found = { 0 };
	struct cursor from = reader->scopes, metadata = reader->metadata;
	uint32_t caller_offset;

	if (scope)
		return scope;
	cursor_seek(&from, offset);
	caller_offset = hotspot_unsigned5(layout, &from);
	cursor_seek(&metadata, (hotspot_unsigned5(layout, &from) - 1) * HOTSPOT_WORD);
	found.method = cursor_u64(&metadata);
	found.bci = (int32_t)(hotspot_unsigned5(layout, &from) - 1);
	if (from.failed || metadata.failed || caller_offset >= offset ||
	    depth == MAX_INLINING_DEPTH)
		return NULL;
	if (caller_offset != NO_SCOPE && !(found.caller = decode(reader, caller_offset, depth + 1)))
		return NULL;
	scope = hotspot_vm_allocate(reader->vm, sizeof(*scope));
	if (!scope)
		return NULL;
	*scope = found;
	reader->vm->lacks_memory |= !map_set(&reader->by_offset, offset, scope);
	return scope;
}

bool hotspot_points_read(struct hotspot_vm *vm, const struct hotspot_object *nmethod,
			 struct hotspot_points *points)
{
	const uint64_t code = hotspot_field_address(nmethod, FIELD_BLOB_CODE, nmethod->address);
	const size_t size = vm->layout.sizes[TYPE_PC_DESC];
	CLEANUP(reader_deinit) struct reader reader = { vm };

	if (!copy_parts(&reader, nmethod))
		return false;
	*points = (struct hotspot_points){ hotspot_vm_allocate(
		vm, reader.pcs.size / size * sizeof(*points->items)) };
	while (points->items && cursor_left(&reader.pcs) >= size) {
		struct cursor row = cursor_slice(&reader.pcs, size);
		uint32_t offset = hotspot_field_in(&vm->layout, row, FIELD_PC_DESC_SCOPE);
		struct hotspot_point *point = &points->items[points->count];

		if (offset == NO_SCOPE)
			continue;
		point->address = code + hotspot_field_in(&vm->layout, row, FIELD_PC_DESC_OFFSET);
		point->scope = decode(&reader, offset, 0);
		if (!point->scope)
			return false;
		points->count++;
	}
	return points->items;
}

struct hotspot_scope *hotspot_points_at(const struct hotspot_points *points, uint64_t address)
{
	size_t rank = vector_rank(points, address);

	return rank && points->items[rank - 1].address == address ? points->items[rank - 1].scope
								  : NULL;
}

/* A timer mostly lands just after the instruction that took the time, so its point may be here. */
struct hotspot_scope *hotspot_points_near(const struct hotspot_points *points, uint64_t address)
{
	size_t rank = vector_rank(points, address - 1);

	return rank < points->count ? points->items[rank].scope : NULL;
}
