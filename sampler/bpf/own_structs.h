/*
 * Copies the kernel's structs for dwprof's own threads, and finds known values in the copies.
 *
 * A struct's size is not known, and what follows it in memory may belong to another process. So a
 * copy ends at a value that is known to be in the struct, and a pointer is followed only once its
 * value and its place show what it points to.
 */
#pragma once

#include "bpf/calibration.h"
#include "core/error.h"

#define STRUCT_COPY_MAX_BYTES (32 * KIB)

/* Registers of the system call that runs the program, which it does not use. */
#define OWN_STRUCTS_ARGUMENT_4 0x6477703461726734ULL
#define OWN_STRUCTS_ARGUMENT_5 0x6477703561726735ULL

/* All zeros is a closed one. */
struct own_structs {
	struct bpf_object *object;
	int program_fd, results_fd;
	struct calibration_result latest;
};

MUST_CHECK struct error *own_structs_open(struct own_structs *own);
void own_structs_close(struct own_structs *own);

/* Also sets own->latest, even if @size is 0. */
bool own_structs_read(struct own_structs *own, uint64_t address, void *to, size_t size);

/* 0 if it cannot be read. */
uint64_t own_structs_word(struct own_structs *own, uint64_t address);

struct struct_copy {
	uint64_t address;
	size_t size;
	uint8_t bytes[STRUCT_COPY_MAX_BYTES];
};

bool own_structs_copy(struct own_structs *own, uint64_t address, size_t size,
		      struct struct_copy *copy);

/* Copies as far as the first aligned @value of @size bytes. Fails if there is none. */
bool own_structs_copy_until(struct own_structs *own, uint64_t address, uint64_t value, size_t size,
			    struct struct_copy *copy);

/* These give 0 for an offset that is not in the copy. */
uint64_t struct_copy_u64(const struct struct_copy *copy, size_t offset);
uint32_t struct_copy_u32(const struct struct_copy *copy, size_t offset);

#define STRUCT_NO_OFFSET SIZE_MAX

/* The one multiple of @step in @copy for which @condition holds, as @at; or STRUCT_NO_OFFSET. */
#define struct_copy_find(copy, step, at, condition)                  \
	({                                                           \
		size_t found_ = 0, count_ = 0;                       \
                                                                     \
		for (size_t at = 0; at < (copy)->size; at += (step)) \
			if ((condition) && !count_++)                \
				found_ = at;                         \
		count_ == 1 ? found_ : STRUCT_NO_OFFSET;             \
	})

size_t struct_copy_find_u64(const struct struct_copy *copy, uint64_t value);

/* With memory tagging, the next four bits are a tag. */
static inline bool is_kernel_pointer(uint64_t word)
{
	return word >> 60 == 0xf && (uint32_t)word != UINT32_MAX;
}
