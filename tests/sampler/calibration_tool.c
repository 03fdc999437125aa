/*
 * Prints each field that calibration finds, with its offset, and the offset that the kernel's BTF
 * has for it, or -1.
 */
#include <bpf/btf.h>
#include <string.h>

#include "sampler/bpf/calibration.h"
#include "sampler/bpf/kernel_types.h"

static long offset_in(const struct btf *btf, uint32_t id, const char *path)
{
	const struct btf_type *type = btf__type_by_id(btf, btf__resolve_type(btf, id));
	size_t length = strcspn(path, ".");

	for (unsigned i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(btf, member->name_off);
		long inner = -1;

		if (!*name)
			inner = offset_in(btf, member->type, path);
		else if (strlen(name) == length && strncmp(name, path, length) == 0)
			inner = path[length] ? offset_in(btf, member->type, path + length + 1) : 0;
		if (inner >= 0)
			return btf_member_bit_offset(type, i) / 8 + inner;
	}
	return -1;
}

static long true_offset(const struct btf *btf, const char *path)
{
	const char *dot = strchrnul(path, '.');
	OWNED(free) char *name = strndup(path, dot - path);
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);
	long offset;

	if (id < 0)
		return -1;
	offset = *dot ? offset_in(btf, id, dot + 1) : btf__resolve_size(btf, id);
	/* It had another name before Linux 5.14. */
	return offset < 0 && strcmp(dot, ".__state") == 0 ? offset_in(btf, id, "state") : offset;
}

int main(void)
{
	struct kernel_layout layout;
	OWNED(error_free) struct error *error = calibration_run(&layout);
	struct btf *btf = error ? NULL : btf__parse_raw(KERNEL_TYPES_PATH);

	if (!btf) {
		fprintf(stderr, "%s\n", error ? error->message : "no BTF");
		return 1;
	}
	for (const struct kernel_field *each = layout.fields; each < layout.fields + layout.count;
	     each++)
		printf("%s %u %ld\n", each->path, each->offset, true_offset(btf, each->path));
	btf__free(btf);
	return 0;
}
