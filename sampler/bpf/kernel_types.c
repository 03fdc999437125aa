/* The format is in the kernel's Documentation/bpf/btf.rst. */
#include "sampler/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "core/map.h"
#include "core/stream.h"

/* The words that follow a type: those for each of its items, or else those that it has once. */
static const struct {
	uint8_t each, once;
} extra_words[] = {
	[BTF_KIND_INT] = { 0, 1 }, [BTF_KIND_ARRAY] = { 0, 3 }, [BTF_KIND_STRUCT] = { 3 },
	[BTF_KIND_UNION] = { 3 },  [BTF_KIND_ENUM] = { 2 },	[BTF_KIND_FUNC_PROTO] = { 2 },
	[BTF_KIND_VAR] = { 0, 1 }, [BTF_KIND_DATASEC] = { 3 },	[BTF_KIND_DECL_TAG] = { 0, 1 },
	[BTF_KIND_ENUM64] = { 3 },
};

/* A kernel has over 100,000 types and few are wanted, so only one in so many is in the index. */
#define TYPES_PER_MARK 64

struct excerpt {
	struct input input;
	void *mapping;
	size_t mapped_size;
	struct cursor types, strings;
	uint32_t type_count;
	VECTOR(const struct btf_type *) marks; /* from id 1 */

	struct map wanted;	 /* the hashes of names: a type too many does no harm */
	VECTOR(uint32_t) chosen; /* the kernel's ids, by the new ones from 1 */
	struct map new_ids;
	struct buffer new_types, new_strings;
};

static void excerpt_deinit(struct excerpt *excerpt)
{
	if (excerpt->mapping)
		munmap(excerpt->mapping, excerpt->mapped_size);
	close_cleanup(&excerpt->input.fd);
	input_deinit(&excerpt->input);
	vector_deinit(&excerpt->marks);
	map_deinit(&excerpt->wanted);
	vector_deinit(&excerpt->chosen);
	map_deinit(&excerpt->new_ids);
	buffer_deinit(&excerpt->new_types);
	buffer_deinit(&excerpt->new_strings);
}

static struct error *malformed(const struct excerpt *excerpt)
{
	return error_new(EINVAL, "%s is no BTF that dwprof knows", excerpt->input.name);
}

/* The kernel lets its BTF be mapped since Linux 6.16. */
static struct error *read_all(struct excerpt *excerpt, struct cursor *all)
{
	struct input *input = &excerpt->input;
	struct stat status;
	void *mapping;

	input->fd = open(input->name, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0 || fstat(input->fd, &status))
		return error_system(errno, "cannot open %s", input->name);
	mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, input->fd, 0);
	if (mapping == MAP_FAILED)
		return input_peek(input, status.st_size, all);
	excerpt->mapping = mapping;
	excerpt->mapped_size = status.st_size;
	*all = cursor_over(mapping, status.st_size);
	return NULL;
}

static struct cursor section_of(struct cursor all, uint64_t offset, uint32_t size)
{
	cursor_skip(&all, offset);
	return cursor_slice(&all, size);
}

static struct error *find_sections(struct excerpt *excerpt)
{
	const struct btf_header *header;
	struct cursor all, start;

	TRY(read_all(excerpt, &all));
	start = all;
	header = cursor_bytes(&start, sizeof(*header));
	if (!header || header->magic != BTF_MAGIC || header->version != BTF_VERSION)
		return malformed(excerpt);
	excerpt->types =
		section_of(all, (uint64_t)header->hdr_len + header->type_off, header->type_len);
	excerpt->strings =
		section_of(all, (uint64_t)header->hdr_len + header->str_off, header->str_len);
	return NULL;
}

static const char *string_at(const struct excerpt *excerpt, uint32_t offset)
{
	struct cursor strings = excerpt->strings;

	cursor_skip(&strings, offset);
	return cursor_string(&strings) ?: "";
}

static size_t extra_size(const struct btf_type *type)
{
	return sizeof(uint32_t) * (extra_words[btf_kind(type)].once +
				   (size_t)extra_words[btf_kind(type)].each * btf_vlen(type));
}

/* Returns the type's new id. Running out of memory marks the new types as failed. */
static uint32_t choose(struct excerpt *excerpt, uint32_t id)
{
	uint32_t new_id = map_get_number(&excerpt->new_ids, id);

	if (new_id || !id)
		return new_id;
	excerpt->new_types.failed |= !vector_push(&excerpt->chosen, id) ||
				     !map_set_number(&excerpt->new_ids, id, excerpt->chosen.count);
	return excerpt->chosen.count;
}

static uint64_t hash_name(const char *name)
{
	const char *mark = strstr(name, KERNEL_TYPES_FLAVOUR_MARK);

	return hash_bytes(name, mark ? (size_t)(mark - name) : strlen(name));
}

static bool has_name_to_match(const struct btf_type *type)
{
	return (btf_is_composite(type) || btf_is_enum(type)) && type->name_off;
}

static bool list_wanted(struct excerpt *excerpt, const struct btf *wanted)
{
	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		const struct btf_type *type = btf__type_by_id(wanted, id);

		if (has_name_to_match(type) &&
		    !map_set_number(&excerpt->wanted,
				    hash_name(btf__name_by_offset(wanted, type->name_off)), 1))
			return false;
	}
	return true;
}

static struct error *index_types(struct excerpt *excerpt)
{
	struct cursor rest = excerpt->types;

	while (cursor_left(&rest)) {
		const struct btf_type *type = cursor_bytes(&rest, sizeof(*type));

		if (!type || btf_kind(type) >= ARRAY_SIZE(extra_words) ||
		    !cursor_bytes(&rest, extra_size(type)))
			return malformed(excerpt);
		if (excerpt->type_count++ % TYPES_PER_MARK == 0)
			TRY_ALLOC(vector_push(&excerpt->marks, type));
		if (has_name_to_match(type) &&
		    map_get_number(&excerpt->wanted, hash_name(string_at(excerpt, type->name_off))))
			choose(excerpt, excerpt->type_count);
	}
	return NULL;
}

/* index_types() has checked every size. */
static const struct btf_type *type_at(const struct excerpt *excerpt, uint32_t id)
{
	const struct btf_type *type = excerpt->marks.items[(id - 1) / TYPES_PER_MARK];

	for (uint32_t i = 0; i < (id - 1) % TYPES_PER_MARK; i++)
		type = (const void *)(type + 1) + extra_size(type);
	return type;
}

static void move_name(struct excerpt *excerpt, uint32_t *offset)
{
	const char *name = string_at(excerpt, *offset);

	*offset = *name ? excerpt->new_strings.size : 0;
	if (*name)
		buffer_add(&excerpt->new_strings, name, strlen(name) + 1);
}

/* Makes a copy of a type refer to the new names and ids, which chooses the types that it holds. */
static void adapt(struct excerpt *excerpt, struct btf_type *type)
{
	uint32_t *item = (uint32_t *)(type + 1);

	move_name(excerpt, &type->name_off);
	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = choose(excerpt, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = choose(excerpt, btf_array(type)->type);
		btf_array(type)->index_type = choose(excerpt, btf_array(type)->index_type);
	} else if (btf_is_composite(type) || btf_is_any_enum(type)) {
		for (unsigned i = 0; i < btf_vlen(type); i++) {
			move_name(excerpt, &item[(size_t)i * extra_words[btf_kind(type)].each]);
			if (btf_is_composite(type))
				btf_members(type)[i].type =
					choose(excerpt, btf_members(type)[i].type);
		}
	}
}

static struct error *copy_chosen(struct excerpt *excerpt)
{
	struct buffer *types = &excerpt->new_types;

	buffer_u8(&excerpt->new_strings, '\0');
	for (size_t i = 0; i < excerpt->chosen.count; i++) {
		const struct btf_type *type;
		size_t start = types->size;

		if (excerpt->chosen.items[i] > excerpt->type_count)
			return malformed(excerpt);
		type = type_at(excerpt, excerpt->chosen.items[i]);
		buffer_add(types, type, sizeof(*type) + extra_size(type));
		TRY_ALLOC(!types->failed);
		adapt(excerpt, (struct btf_type *)(types->bytes + start));
	}
	TRY_ALLOC(!types->failed && !excerpt->new_strings.failed);
	return NULL;
}

static struct error *write_excerpt(const struct excerpt *excerpt, int *result)
{
	OWNED(close) int fd = memfd_create("kernel types", MFD_CLOEXEC);
	CLEANUP(output_deinit) struct output output = { .fd = fd, .name = "memory" };
	const struct btf_header header = {
		.magic = BTF_MAGIC,
		.version = BTF_VERSION,
		.hdr_len = sizeof(header),
		.type_len = excerpt->new_types.size,
		.str_off = excerpt->new_types.size,
		.str_len = excerpt->new_strings.size,
	};

	if (fd < 0)
		return error_system(errno, "cannot make a file in memory");
	buffer_add(&output.pending, &header, sizeof(header));
	buffer_add(&output.pending, excerpt->new_types.bytes, excerpt->new_types.size);
	buffer_add(&output.pending, excerpt->new_strings.bytes, excerpt->new_strings.size);
	TRY(output_flush(&output));
	*result = take_fd(&fd);
	return NULL;
}

struct error *kernel_types_excerpt(const char *path, const struct btf *wanted, int *fd)
{
	CLEANUP(excerpt_deinit) struct excerpt excerpt = { .input = { .fd = -1, .name = path } };

	TRY(find_sections(&excerpt));
	TRY_ALLOC(list_wanted(&excerpt, wanted));
	TRY(index_types(&excerpt));
	TRY(copy_chosen(&excerpt));
	return write_excerpt(&excerpt, fd);
}
