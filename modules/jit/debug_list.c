/* The layouts are in gdb's manual, "JIT Declarations", and in ART's debugger_interface.cc. */
#include "modules/jit/debug_list.h"

#include "core/cursor.h"

#define INTERFACE_VERSION 1
#define MAX_STRUCT_SIZE 64
#define MAX_UNLINKED_STEPS 8

/* The magic, the flags, two sizes, the sequence lock and the time. */
#define ANDROID_DESCRIPTOR_BYTES 32

static size_t pointer_size(const struct debug_list *list)
{
	return arch_is_32_bit(list->arch) ? sizeof(uint32_t) : sizeof(uint64_t);
}

static uint64_t read_pointer(const struct debug_list *list, struct cursor *from)
{
	uint64_t pointer = cursor_uint(from, pointer_size(list));

	return list->arch == ARCH_ARM64 ? pointer & ~ARM64_TAG_BITS : pointer;
}

static struct cursor read_struct(const struct debug_list *list, uint64_t address,
				 uint8_t room[MAX_STRUCT_SIZE], size_t size)
{
	struct cursor from = cursor_over(room, size);

	from.failed = !list->read(list->memory, address, room, size);
	return from;
}

static void parse_android_fields(struct cursor *from, struct debug_descriptor *descriptor)
{
	if (cursor_accept_text(from, "Android1"))
		descriptor->kind = DEBUG_LIST_ANDROID_1;
	else if (cursor_accept_text(from, "Android2"))
		descriptor->kind = DEBUG_LIST_ANDROID_2;
	else
		return;
	cursor_skip(from, 3 * sizeof(uint32_t));
	descriptor->sequence = cursor_u32(from);
	descriptor->time_ns = cursor_u64(from);
}

static bool read_descriptor(const struct debug_list *list, struct debug_descriptor *descriptor)
{
	size_t plain_size = 2 * sizeof(uint32_t) + 2 * pointer_size(list);
	uint8_t room[MAX_STRUCT_SIZE];
	struct cursor from =
		read_struct(list, list->address, room, plain_size + ANDROID_DESCRIPTOR_BYTES);

	/* A plain one may be the last thing in its mapping. */
	if (from.failed)
		from = read_struct(list, list->address, room, plain_size);
	if (cursor_u32(&from) != INTERFACE_VERSION)
		return false;
	*descriptor = (struct debug_descriptor){ .action = cursor_u32(&from) };
	descriptor->action_entry = read_pointer(list, &from);
	descriptor->first_entry = read_pointer(list, &from);
	parse_android_fields(&from, descriptor);
	return true;
}

/* It fails for an entry whose lock says that it is free. */
static bool read_entry(const struct debug_list *list, enum debug_list_kind kind, uint64_t address,
		       struct debug_entry *entry)
{
	/* Only x86 puts a 64-bit number at an odd multiple of 4. */
	size_t size_offset = align_up(3 * pointer_size(list), list->arch == ARCH_X86 ? 4 : 8);
	size_t time_size = kind == DEBUG_LIST_PLAIN ? 0 : sizeof(uint64_t);
	size_t lock_size = kind == DEBUG_LIST_ANDROID_2 ? sizeof(uint32_t) : 0;
	uint8_t room[MAX_STRUCT_SIZE];
	struct cursor from = read_struct(list, address, room,
					 size_offset + sizeof(uint64_t) + time_size + lock_size);

	entry->address = address;
	entry->next = read_pointer(list, &from);
	entry->previous = read_pointer(list, &from);
	entry->file_address = read_pointer(list, &from);
	cursor_seek(&from, size_offset);
	entry->file_size = cursor_u64(&from);
	entry->time_ns = cursor_uint(&from, time_size);
	return cursor_uint(&from, lock_size) % 2 == 0 && !from.failed;
}

struct debug_walk debug_list_walk(const struct debug_list *list)
{
	struct debug_walk walk = { list };

	walk.failed = !read_descriptor(list, &walk.descriptor);
	walk.entry.next = walk.descriptor.first_entry;
	return walk;
}

/* gdb itself follows no link back, so a plain list may leave them all zero. */
static bool links_back(const struct debug_walk *walk, uint64_t previous)
{
	return !previous || walk->entry.previous == previous ||
	       (!walk->entry.previous && walk->descriptor.kind == DEBUG_LIST_PLAIN);
}

static bool step(struct debug_walk *walk)
{
	uint64_t previous = walk->entry.address, address = walk->entry.next;

	if (address == walk->earlier_address || ++walk->count > DEBUG_LIST_MAX_ENTRIES)
		return false;
	if (!(walk->count & (walk->count - 1)))
		walk->earlier_address = address;
	return read_entry(walk->list, walk->descriptor.kind, address, &walk->entry) &&
	       links_back(walk, previous);
}

bool debug_walk_next(struct debug_walk *walk)
{
	while (!walk->failed && walk->entry.next) {
		walk->failed = !step(walk);
		if (!walk->failed && walk->entry.file_address && walk->entry.file_size)
			return true;
	}
	return false;
}

/* An entry that has been removed may lie in freed memory, unchanged. */
static bool is_linked(const struct debug_list *list, enum debug_list_kind kind,
		      const struct debug_entry *entry)
{
	struct debug_entry previous;
	struct debug_walk walk;

	if (entry->previous)
		return read_entry(list, kind, entry->previous, &previous) &&
		       previous.next == entry->address;
	/* It is the first, unless the list has no links back. Then a long one is believed. */
	for (walk = debug_list_walk(list); !walk.failed && walk.entry.next;) {
		walk.failed = !step(&walk);
		if (walk.entry.address == entry->address || walk.count > MAX_UNLINKED_STEPS)
			return !walk.failed;
		if (walk.count > 1 && walk.entry.previous)
			break;
	}
	return false;
}

bool debug_list_has(const struct debug_list *list, enum debug_list_kind kind,
		    const struct debug_entry *entry)
{
	/* Its neighbour may change between two reads. */
	for (int tries = 2; tries; tries--) {
		struct debug_entry now;

		if (!read_entry(list, kind, entry->address, &now) ||
		    now.file_address != entry->file_address || now.file_size != entry->file_size ||
		    now.time_ns != entry->time_ns)
			return false;
		if (kind == DEBUG_LIST_ANDROID_2 || is_linked(list, kind, &now))
			return true;
	}
	return false;
}

bool debug_descriptor_equals(const struct debug_descriptor *a, const struct debug_descriptor *b)
{
	return a->action == b->action && a->action_entry == b->action_entry &&
	       a->first_entry == b->first_entry && a->sequence == b->sequence &&
	       a->time_ns == b->time_ns;
}
