#include "sampler/bpf/kernel_layout.h"

#include <bpf/btf.h>
#include <errno.h>
#include <limits.h>
#include <sys/mman.h>

#include "core/stream.h"
#include "core/text.h"
#include "sampler/bpf/kernel_types.h"

DEFINE_OWNED(struct btf, btf__free)

void kernel_layout_add(struct kernel_layout *layout, const char *path, size_t offset)
{
	if (layout->count < ARRAY_SIZE(layout->fields))
		layout->fields[layout->count++] = (struct kernel_field){ path, offset };
}

/* libbpf has no setters, but a type is in memory that the BTF owns. */
static struct btf_type *type_to_change(struct btf *btf, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(btf, id);
}

/* CO-RE finds everything by its name. */
static void hide_names(struct btf *btf)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		struct btf_type *type = type_to_change(btf, id);

		type->name_off = 0;
		for (unsigned i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
			btf_members(type)[i].name_off = 0;
	}
}

/* Whether @name, without its flavour, is the first part of @path. */
static bool is_first_of(const char *path, const char *name)
{
	size_t length = strcspn(path, ".");

	return strncmp(name, path, length) == 0 &&
	       (!name[length] || text_starts_with(name + length, KERNEL_TYPES_FLAVOUR_MARK));
}

/* The members that lead to the last are at offset 0. */
static void place_member(struct btf *copy, const struct btf *wanted, uint32_t id, const char *path,
			 uint32_t offset)
{
	const struct btf_type *type = btf__type_by_id(wanted, id);
	const char *dot = strchr(path, '.');

	for (unsigned i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (!is_first_of(path, btf__name_by_offset(wanted, member->name_off)))
			continue;
		btf_members(type_to_change(copy, id))[i] =
			(struct btf_member){ member->name_off, member->type,
					     dot ? 0 : offset * CHAR_BIT };
		if (dot)
			place_member(copy, wanted, member->type, dot + 1, offset);
	}
}

/* A struct may have several flavours, each with some of its fields. */
static void place_field(struct btf *copy, const struct btf *wanted,
			const struct kernel_field *field)
{
	const char *dot = strchr(field->path, '.');

	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		const struct btf_type *type = btf__type_by_id(wanted, id);

		if (!btf_is_struct(type) ||
		    !is_first_of(field->path, btf__name_by_offset(wanted, type->name_off)))
			continue;
		type_to_change(copy, id)->name_off = type->name_off;
		if (dot)
			place_member(copy, wanted, id, dot + 1, field->offset);
		else
			type_to_change(copy, id)->size = field->offset;
	}
}

struct error *kernel_layout_describe(const struct kernel_layout *layout, const struct btf *wanted,
				     int *result)
{
	OWNED(close) int fd = memfd_create("kernel types", MFD_CLOEXEC);
	CLEANUP(output_deinit) struct output output = { .fd = fd, .name = "memory" };
	OWNED(btf__free) struct btf *copy = NULL;
	const void *bytes;
	uint32_t size;

	if (fd < 0)
		return error_system(errno, "cannot make a file in memory");
	TRY_ALLOC(bytes = btf__raw_data(wanted, &size));
	TRY_ALLOC(copy = btf__new(bytes, size));
	hide_names(copy);
	for (size_t i = 0; i < layout->count; i++)
		place_field(copy, wanted, &layout->fields[i]);
	TRY_ALLOC(bytes = btf__raw_data(copy, &size));
	buffer_add(&output.pending, bytes, size);
	TRY(output_flush(&output));
	*result = take_fd(&fd);
	return NULL;
}
