#include "runtimes/hotspot/vm.h"

#define MAX_COPY_SIZE (2 * MIB)

/* A system call takes about as long as a copy of so many bytes. */
#define LEAST_READ_COST KIB

/* A byte of at least this value, beyond the excess, is followed by another. */
#define UNSIGNED5_HIGH_BYTE 192
#define UNSIGNED5_SHIFT 6
#define UNSIGNED5_MAX_BYTES 5
#define FIRST_VERSION_WITHOUT_ZERO_BYTES 20

#define UNLOADED_COUNTER "java.cls.unloadedClasses"

/* The counters are in the format of the hsperfdata files, which jstat reads. */
#define COUNTERS_USED_OFFSET 8
#define COUNTERS_FIRST_OFFSET 24
#define COUNTER_DATA_OFFSET 16

uint64_t hotspot_vm_now(struct hotspot_vm *vm)
{
	uint64_t now_ns = runtime_memory_time(vm->sample.memory);

	return MAX(now_ns, vm->sample.time_ns);
}

void *hotspot_vm_allocate(struct hotspot_vm *vm, size_t size)
{
	void *memory = arena_alloc(&vm->arena, size ?: 1);

	vm->lacks_memory |= !memory;
	return memory ? memset(memory, 0, size) : NULL;
}

bool hotspot_vm_read(struct hotspot_vm *vm, uint64_t address, void *to, size_t size)
{
	vm->read_budget = excess(vm->read_budget, MAX(size, LEAST_READ_COST));
	return vm->read_budget && runtime_memory_read(vm->sample.memory, address, to, size);
}

struct cursor hotspot_vm_copy(struct hotspot_vm *vm, uint64_t address, uint64_t size,
			      struct buffer *to)
{
	uint8_t *room = size <= MAX_COPY_SIZE ? buffer_room(to, size) : NULL;
	bool is_read = room && (!size || hotspot_vm_read(vm, address, room, size));
	struct cursor copy = cursor_over(room, is_read ? size : 0);

	vm->lacks_memory |= to->failed;
	copy.failed = !is_read;
	return copy;
}

bool hotspot_vm_read_object(struct hotspot_vm *vm, uint64_t address, enum hotspot_type type,
			    struct hotspot_object *object)
{
	object->layout = &vm->layout;
	object->address = address;
	object->size = vm->layout.sizes[type];
	return address && hotspot_vm_read(vm, address, object->bytes, object->size);
}

int64_t hotspot_field_in(const struct hotspot_layout *layout, struct cursor object,
			 enum hotspot_field field)
{
	const struct hotspot_member *member = &layout->members[field];
	uint64_t value, sign = member->is_signed ? BIT(8 * member->size - 1) : 0;

	cursor_seek(&object, member->offset);
	value = cursor_uint(&object, member->size);
	return (int64_t)((value ^ sign) - sign);
}

uint64_t hotspot_vm_read_field(struct hotspot_vm *vm, uint64_t address, enum hotspot_field field)
{
	const struct hotspot_member *member = &vm->layout.members[field];
	uint64_t value = 0;

	if (!member->size || !hotspot_vm_read(vm, address + member->offset, &value, member->size))
		return 0;
	return value;
}

uint32_t hotspot_unsigned5(const struct hotspot_layout *layout, struct cursor *from)
{
	const uint32_t excess = layout->version >= FIRST_VERSION_WITHOUT_ZERO_BYTES;
	uint32_t sum = 0;

	for (unsigned i = 0; i < UNSIGNED5_MAX_BYTES; i++) {
		uint32_t byte = cursor_u8(from);

		sum += (byte - excess) << (i * UNSIGNED5_SHIFT);
		if (byte < UNSIGNED5_HIGH_BYTE)
			break;
	}
	return sum;
}

static uint32_t u32_at(struct cursor from, uint64_t offset)
{
	cursor_seek(&from, offset);
	return cursor_u32(&from);
}

/* Each entry begins with its size and the offset of its name. */
static uint64_t find_counter(struct cursor counters, const char *name)
{
	cursor_seek(&counters, u32_at(counters, COUNTERS_FIRST_OFFSET));
	while (cursor_left(&counters)) {
		uint64_t start = counters.position;
		struct cursor entry = cursor_slice(&counters, u32_at(counters, start));
		uint32_t data_offset = u32_at(entry, COUNTER_DATA_OFFSET);

		if (!entry.size)
			break;
		cursor_seek(&entry, u32_at(entry, sizeof(uint32_t)));
		if (strcmp(cursor_string(&entry), name) == 0)
			return start + data_offset;
	}
	return 0;
}

void hotspot_vm_find_counter(struct hotspot_vm *vm)
{
	CLEANUP(buffer_deinit) struct buffer copy = { 0 };
	uint64_t counters = hotspot_vm_read_field(vm, 0, FIELD_COUNTERS), offset;
	uint32_t used;

	if (!counters || !hotspot_vm_read(vm, counters + COUNTERS_USED_OFFSET, &used, sizeof(used)))
		return;
	offset = find_counter(hotspot_vm_copy(vm, counters, used, &copy), UNLOADED_COUNTER);
	if (offset && hotspot_vm_read(vm, counters + offset, &vm->unloaded_count, HOTSPOT_WORD))
		vm->unloaded_address = counters + offset;
}

void hotspot_vm_read_counter(struct hotspot_vm *vm)
{
	uint64_t count;

	if (!vm->unloaded_address)
		return;
	vm->unloaded_read_ns = hotspot_vm_now(vm);
	if (hotspot_vm_read(vm, vm->unloaded_address, &count, sizeof(count)) &&
	    count != vm->unloaded_count) {
		vm->unloaded_count = count;
		vm->unloaded_ns = vm->unloaded_read_ns;
	}
}

bool hotspot_vm_is_readable(struct hotspot_vm *vm)
{
	return hotspot_vm_read_field(vm, 0, FIELD_VERSION) || !vm->read_budget;
}
