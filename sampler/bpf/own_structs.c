#include "sampler/bpf/own_structs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "sampler/bpf/bpf_image.h"

BPF_EMBED(calibration);

struct error *own_structs_open(struct own_structs *own)
{
	const struct bpf_image image = BPF_IMAGE(calibration);

	own->object = bpf_object__open_mem(image.start,
					   (uintptr_t)image.end - (uintptr_t)image.start, NULL);
	if (!own->object || bpf_object__load(own->object))
		return error_system(errno, "cannot load the BPF program");
	own->program_fd = bpf_program__fd(bpf_object__next_program(own->object, NULL));
	own->results_fd = bpf_object__find_map_fd_by_name(own->object, "results");
	if (!own_structs_read(own, 0, NULL, 0))
		return error_system(errno, "cannot run the BPF program");
	return NULL;
}

void own_structs_close(struct own_structs *own)
{
	bpf_object__close(TAKE(own->object));
}

static bool run(struct own_structs *own, uint64_t address, size_t size)
{
	const uint64_t arguments[] = { address, size };
	const uint32_t key = 0;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = own->program_fd;
	attr.test.ctx_in = (uintptr_t)arguments;
	attr.test.ctx_size_in = sizeof(arguments);
	return !syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr), OWN_STRUCTS_ARGUMENT_4,
			OWN_STRUCTS_ARGUMENT_5) &&
	       !attr.test.retval && !bpf_map_lookup_elem(own->results_fd, &key, &own->latest);
}

bool own_structs_read(struct own_structs *own, uint64_t address, void *to, size_t size)
{
	if (!size)
		return run(own, 0, 0);
	for (size_t done = 0; done < size; done += CALIBRATION_MAX_BYTES) {
		size_t part = MIN(size - done, CALIBRATION_MAX_BYTES);

		if (!run(own, address + done, part))
			return false;
		memcpy((char *)to + done, own->latest.bytes, part);
	}
	return true;
}

uint64_t own_structs_word(struct own_structs *own, uint64_t address)
{
	uint64_t word = 0;

	own_structs_read(own, address, &word, sizeof(word));
	return word;
}

bool own_structs_copy(struct own_structs *own, uint64_t address, size_t size,
		      struct struct_copy *copy)
{
	bool is_read =
		size <= sizeof(copy->bytes) && own_structs_read(own, address, copy->bytes, size);

	copy->address = address;
	copy->size = is_read ? size : 0;
	return is_read;
}

bool own_structs_copy_until(struct own_structs *own, uint64_t address, uint64_t value, size_t size,
			    struct struct_copy *copy)
{
	copy->address = address;
	for (copy->size = 0; copy->size < sizeof(copy->bytes);) {
		uint8_t *next = copy->bytes + copy->size;

		if (!own_structs_read(own, address + copy->size, next, size))
			return false;
		copy->size += size;
		if (memcmp(next, &value, size) == 0)
			return true;
	}
	return false;
}

static uint64_t number_at(const struct struct_copy *copy, size_t offset, size_t size)
{
	uint64_t number = 0;

	if (offset < copy->size && size <= copy->size - offset)
		memcpy(&number, copy->bytes + offset, size);
	return number;
}

uint64_t struct_copy_u64(const struct struct_copy *copy, size_t offset)
{
	return number_at(copy, offset, sizeof(uint64_t));
}

uint32_t struct_copy_u32(const struct struct_copy *copy, size_t offset)
{
	return number_at(copy, offset, sizeof(uint32_t));
}

size_t struct_copy_find_u64(const struct struct_copy *copy, uint64_t value)
{
	return struct_copy_find(copy, sizeof(value), at, struct_copy_u64(copy, at) == value);
}
