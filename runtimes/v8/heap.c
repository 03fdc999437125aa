#include "runtimes/v8/heap.h"

#include "core/clock.h"

#define MAX_ARRAY_BYTES (4 * MIB)

bool v8_heap_begin(struct v8_heap *heap, const struct runtime_sample *sample, uint64_t witness)
{
	uint8_t byte;

	heap->memory = sample->memory;
	v8_heap_refresh(heap);
	if (heap->memory->is_live && sample->time_ns <= heap->round_start_ns)
		return false;
	if (!runtime_memory_read(heap->memory, witness, &byte, sizeof(byte)))
		return false;
	heap->round++;
	heap->round_start_ns = clock_ns(CLOCK_MONOTONIC);
	map_clear(&heap->types);
	return true;
}

void v8_heap_deinit(struct v8_heap *heap)
{
	map_deinit(&heap->types);
	arena_deinit(&heap->known);
}

static const uint8_t *find_window(struct v8_heap *heap, uint64_t address, size_t size)
{
	const size_t next = heap->window_count % V8_WINDOW_COUNT;
	uint8_t bytes[V8_WINDOW_SIZE];

	for (size_t i = 0; i < MIN(heap->window_count, V8_WINDOW_COUNT); i++) {
		if (address - heap->window_starts[i] <= V8_WINDOW_SIZE - size)
			return heap->windows[i] + (address - heap->window_starts[i]);
	}
	if (!runtime_memory_read(heap->memory, address, bytes, sizeof(bytes)))
		return NULL;
	heap->window_starts[next] = address;
	heap->window_count++;
	return memcpy(heap->windows[next], bytes, sizeof(bytes));
}

bool v8_heap_read(struct v8_heap *heap, uint64_t address, void *to, size_t size)
{
	const uint8_t *bytes = size <= V8_WINDOW_SIZE ? find_window(heap, address, size) : NULL;

	if (!bytes)
		return runtime_memory_read(heap->memory, address, to, size);
	memcpy(to, bytes, size);
	return true;
}

uint64_t v8_heap_member(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t word;

	if (!V8_IS_OBJECT(object) ||
	    !v8_heap_read(heap, object - V8_OBJECT_TAG + offset, &word, sizeof(word)))
		return 0;
	return word;
}

uint16_t v8_heap_type_of_map(struct v8_heap *heap, uint64_t map)
{
	uint64_t known = map_get_number(&heap->types, map), word;

	if (known)
		return known - 1;
	word = v8_heap_member(heap, map, V8_MAP_TYPE);
	return word && map_set_number(&heap->types, map, (uint16_t)word + 1) ? word : V8_NO_TYPE;
}

uint16_t v8_heap_type(struct v8_heap *heap, uint64_t object)
{
	return v8_heap_type_of_map(heap, v8_heap_member(heap, object, 0));
}

uint64_t v8_heap_follow(struct v8_heap *heap, uint64_t object)
{
	const uint64_t map = v8_heap_member(heap, object, 0);

	return map && !V8_IS_OBJECT(map) ? map + V8_OBJECT_TAG : object;
}

struct cursor v8_heap_array(struct v8_heap *heap, uint64_t array, uint64_t offset, size_t item_size,
			    struct buffer *copy)
{
	struct cursor items = cursor_over(NULL, 0);
	uint64_t head[2], size;
	uint8_t *bytes;

	items.failed = true;
	if (!V8_IS_OBJECT(array) ||
	    !v8_heap_read(heap, array - V8_OBJECT_TAG, head, sizeof(head)) ||
	    !V8_IS_OBJECT(head[0]) || !V8_IS_INTEGER(head[1]))
		return items;
	size = (uint64_t)(uint32_t)V8_INTEGER(head[1]) * item_size;
	copy->size = 0;
	if (size > MAX_ARRAY_BYTES || !(bytes = buffer_room(copy, size)) ||
	    (size && !v8_heap_read(heap, array - V8_OBJECT_TAG + offset, bytes, size)))
		return items;
	return cursor_over(bytes, size);
}
