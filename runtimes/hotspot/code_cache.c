#include "runtimes/hotspot/code_cache.h"

#define MAX_SEGMENT_SHIFT 16
#define MAX_FRAME_SIZE MIB

/* A heap's map has a byte for each segment: how far to go back towards the start of its block. */
#define SEGMENT_IS_FREE 0xff
#define MAP_WINDOW_SIZE 256
#define MAX_MAP_WINDOWS 256

/* Code that was in use so recently may have run just before it was freed. */
#define RECENT_NS NS_PER_S

struct blob_region {
	uint64_t start, end, file_offset;
	struct hotspot_blob *blob;
};

_Static_assert(REGION_BEGINS(struct blob_region), "it is a region");

void hotspot_code_cache_init(struct hotspot_code_cache *cache, struct hotspot_vm *vm)
{
	static const struct region_type type = { sizeof(struct blob_region) };

	*cache = (struct hotspot_code_cache){ vm, .blobs.type = &type };
}

void hotspot_code_cache_deinit(struct hotspot_code_cache *cache)
{
	regions_deinit(&cache->blobs);
}

static uint64_t field_of_space(const struct hotspot_object *heap, enum hotspot_field space,
			       enum hotspot_field field)
{
	struct cursor from = cursor_over(heap->bytes, heap->size);

	cursor_seek(&from, heap->layout->members[space].offset);
	return hotspot_field_in(heap->layout, cursor_slice(&from, cursor_left(&from)), field);
}

bool hotspot_code_cache_read_heaps(struct hotspot_code_cache *cache)
{
	struct hotspot_vm *vm = cache->vm;
	uint64_t addresses[HOTSPOT_MAX_HEAPS], count;
	struct hotspot_object object;

	if (!hotspot_vm_read_object(vm, hotspot_vm_read_field(vm, 0, FIELD_HEAPS), TYPE_ARRAY,
				    &object))
		return false;
	count = hotspot_field(&object, FIELD_ARRAY_LENGTH);
	if (!count || count > HOTSPOT_MAX_HEAPS ||
	    !hotspot_vm_read(vm, hotspot_field(&object, FIELD_ARRAY_DATA), addresses,
			     count * HOTSPOT_WORD))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!hotspot_vm_read_object(vm, addresses[i], TYPE_HEAP, &object))
			return false;
		cache->heaps[i] = (struct hotspot_heap){
			field_of_space(&object, FIELD_HEAP_MEMORY, FIELD_SPACE_START),
			field_of_space(&object, FIELD_HEAP_MEMORY, FIELD_SPACE_END),
			field_of_space(&object, FIELD_HEAP_SEGMENT_MAP, FIELD_SPACE_START),
			hotspot_field(&object, FIELD_HEAP_SEGMENT_SHIFT),
		};
		if (!cache->heaps[i].start || cache->heaps[i].segment_shift > MAX_SEGMENT_SHIFT)
			return false;
	}
	cache->heap_count = count;
	return true;
}

const struct hotspot_heap *hotspot_code_cache_heap(const struct hotspot_code_cache *cache,
						   uint64_t address)
{
	for (size_t i = 0; i < cache->heap_count; i++) {
		if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
			return &cache->heaps[i];
	}
	return NULL;
}

/* The start of the block that holds @address, or 0. */
static uint64_t find_block(struct hotspot_vm *vm, const struct hotspot_heap *heap, uint64_t address)
{
	uint64_t segment = (address - heap->start) >> heap->segment_shift;
	uint8_t window[MAP_WINDOW_SIZE];

	for (unsigned i = 0; i < MAX_MAP_WINDOWS; i++) {
		const uint64_t first = excess(segment + 1, sizeof(window));

		if (!hotspot_vm_read(vm, heap->segment_map + first, window, segment + 1 - first))
			return 0;
		while (segment >= first) {
			uint8_t distance = window[segment - first];

			if (!distance)
				return heap->start + (segment << heap->segment_shift);
			if (distance == SEGMENT_IS_FREE || distance > segment)
				return 0;
			segment -= distance;
		}
	}
	return 0;
}

/* What tells a blob from any other that has been at its address. */
struct blob_header {
	uint64_t end;
	uint64_t identity;
	bool is_nmethod;
	struct hotspot_object blob;
};

/* Reads the block's header and the blob's in one go, so that the two agree. */
static bool read_headers(struct hotspot_vm *vm, const struct hotspot_heap *heap, uint64_t start,
			 enum hotspot_type type, struct blob_header *header)
{
	const struct hotspot_layout *layout = &vm->layout;
	const size_t block_size = layout->sizes[TYPE_BLOCK];
	struct hotspot_object *blob = &header->blob;
	uint8_t bytes[2 * HOTSPOT_MAX_TYPE_SIZE];
	struct cursor block;

	blob->layout = layout;
	blob->address = start + block_size;
	blob->size = layout->sizes[type];
	if (!hotspot_vm_read(vm, start, bytes, block_size + blob->size))
		return false;
	block = cursor_over(bytes, block_size);
	if (!hotspot_field_in(layout, block, FIELD_BLOCK_IS_USED))
		return false;
	memcpy(blob->bytes, bytes + block_size, blob->size);
	header->end = start + ((uint64_t)hotspot_field_in(layout, block, FIELD_BLOCK_LENGTH)
			       << heap->segment_shift);
	header->is_nmethod =
		hotspot_field(blob, FIELD_BLOB_HEADER_SIZE) == layout->sizes[TYPE_NMETHOD];
	header->identity =
		hotspot_field(blob, header->is_nmethod ? FIELD_NMETHOD_ID : FIELD_BLOB_NAME);
	return header->end > start && header->end <= heap->end;
}

static bool is_still_there(struct hotspot_vm *vm, const struct hotspot_heap *heap,
			   const struct hotspot_blob *blob)
{
	const bool is_nmethod = blob->kind == BLOB_NMETHOD;
	struct blob_header header;

	return read_headers(vm, heap, blob->start, is_nmethod ? TYPE_NMETHOD : TYPE_BLOB,
			    &header) &&
	       header.is_nmethod == is_nmethod && header.end == blob->end &&
	       header.identity == blob->identity;
}

/* One that is still being installed has a negative state. */
static bool read_nmethod(struct hotspot_vm *vm, const struct hotspot_object *nmethod,
			 struct hotspot_blob *blob)
{
	const uint64_t address = nmethod->address;

	blob->kind = BLOB_NMETHOD;
	blob->own.method = hotspot_field(nmethod, FIELD_NMETHOD_METHOD);
	blob->stubs = hotspot_field_address(nmethod, FIELD_NMETHOD_STUBS, address);
	blob->deopt_handlers[0] =
		hotspot_field_address(nmethod, FIELD_NMETHOD_DEOPT_HANDLER, address);
	blob->deopt_handlers[1] =
		hotspot_field_address(nmethod, FIELD_NMETHOD_DEOPT_MH_HANDLER, address);
	blob->original_pc_offset = hotspot_field(nmethod, FIELD_NMETHOD_ORIGINAL_PC);
	return hotspot_field(nmethod, FIELD_NMETHOD_STATE) >= 0 &&
	       hotspot_points_read(vm, nmethod, &blob->points);
}

static bool read_name(struct hotspot_vm *vm, struct hotspot_blob *blob)
{
	char *name = hotspot_vm_allocate(vm, HOTSPOT_STUB_NAME_SIZE);

	if (!name || !runtime_memory_read_string(vm->sample.memory, blob->identity, name,
						 HOTSPOT_STUB_NAME_SIZE))
		return false;
	blob->name = name;
	blob->kind = strcmp(name, HOTSPOT_INTERPRETER_NAME) == 0 ? BLOB_INTERPRETER : BLOB_STUBS;
	return true;
}

static struct hotspot_blob *read_blob(struct hotspot_vm *vm, const struct hotspot_heap *heap,
				      uint64_t address)
{
	struct hotspot_blob found = { .start = find_block(vm, heap, address) }, *blob;
	struct blob_header header;
	uint64_t words;
	int64_t complete;

	if (!found.start || !read_headers(vm, heap, found.start, TYPE_BLOB, &header) ||
	    (header.is_nmethod && !read_headers(vm, heap, found.start, TYPE_NMETHOD, &header)) ||
	    address >= header.end)
		return NULL;
	found.end = header.end;
	found.identity = header.identity;
	words = hotspot_field(&header.blob, FIELD_BLOB_FRAME_SIZE);
	found.frame_size = words <= MAX_FRAME_SIZE / HOTSPOT_WORD ? words * HOTSPOT_WORD : 0;
	complete = hotspot_field(&header.blob, FIELD_BLOB_FRAME_COMPLETE);
	found.body = hotspot_field_address(&header.blob, FIELD_BLOB_CODE, header.blob.address) +
		     MAX(complete, 0);
	if (!(header.is_nmethod ? read_nmethod(vm, &header.blob, &found) : read_name(vm, &found)))
		return NULL;
	blob = hotspot_vm_allocate(vm, sizeof(*blob));
	if (blob)
		*blob = found;
	return blob;
}

/* A stack cannot tell such code apart. Where there are two, more may have come and gone unseen. */
static bool are_twins(const struct hotspot_blob *a, const struct hotspot_blob *b)
{
	return a->stubs == b->stubs && a->body == b->body && a->points.count == b->points.count;
}

/* Stubs stay for good. An nmethod may have taken the place of another since the sample. */
static void keep(struct hotspot_code_cache *cache, struct hotspot_blob *blob)
{
	const struct blob_region *old = regions_last_within(&cache->blobs, blob->start, blob->end);
	const struct blob_region region = { blob->start, blob->end, .blob = blob };
	struct hotspot_vm *vm = cache->vm;

	blob->period.read_ns = blob->first_read_ns = hotspot_vm_now(vm);
	if (blob->kind == BLOB_NMETHOD) {
		if (old && blob->first_read_ns < old->blob->period.read_ns + RECENT_NS)
			blob->predecessor = old->blob;
		if (blob->predecessor && are_twins(blob->predecessor, blob))
			cache->twin_ns = blob->first_read_ns;
		hotspot_vm_read_counter(vm);
		blob->period.start_ns = MAX(cache->twin_ns, vm->unloaded_ns);
	}
	vm->lacks_memory |= !regions_put(&cache->blobs, &region);
}

/* What has been partly covered by another blob is gone. */
static struct hotspot_blob *find_known(const struct hotspot_code_cache *cache, uint64_t address)
{
	const struct blob_region *region = regions_find(&cache->blobs, address);

	return region && region->start == region->blob->start && region->end == region->blob->end
		       ? region->blob
		       : NULL;
}

struct hotspot_blob *hotspot_code_cache_find(struct hotspot_code_cache *cache, uint64_t address)
{
	const struct hotspot_heap *heap = hotspot_code_cache_heap(cache, address);
	struct hotspot_blob *known = heap ? find_known(cache, address) : NULL, *blob;
	struct hotspot_vm *vm = cache->vm;

	if (!heap || (known && vm->sample.time_ns <= known->period.read_ns))
		return known;
	if (known && is_still_there(vm, heap, known)) {
		known->period.read_ns = hotspot_vm_now(vm);
		return known;
	}
	blob = read_blob(vm, heap, address);
	if (blob)
		keep(cache, blob);
	/* If the process has ended, what was last known is the best that there is. */
	return blob || hotspot_vm_is_readable(vm) ? blob : known;
}
