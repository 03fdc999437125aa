/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Writes a hit's fields as its format lays them out. Each payload_of function returns the size. */
#pragma once

#include "bpf/copy.bpf.h"
#include "bpf/probe.h"

/* A usual payload fits in a record's spare page. The larger size is the kernel's limit. */
#define PAYLOAD_USUAL_SIZE 2048
#define PAYLOAD_MAX_SIZE 8192

/* As much of a system call's arguments as the kernel's own tracing keeps by default. */
#define MAX_USER_STRINGS 3
#define MAX_USER_STRING 512
#define MAX_USER_BYTES 63

static __always_inline __u64 kernel_word(const void *start, __u32 offset)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const char *)start + offset);
	return word;
}

static __always_inline void write_common(struct dwprof_writer *writer,
					 const struct probe_site *site)
{
	struct probe_common common = { .type = site->type, .tid = bpf_get_current_pid_tgid() };

	dwprof_write(writer, writer->offset, &common, sizeof(common));
}

/* The kernel does not say how long a hit's data is, but each string says where it ends. */
static __always_inline __u32 tracepoint_size(void *context, const struct probe_site *site)
{
	__u32 size = site->fixed_size;

	for (__u32 i = 0; i < PROBE_MAX_STRINGS && i < site->string_count; i++) {
		const struct probe_string *string = &site->strings[i];
		__u32 locator = kernel_word(context, string->locator);
		__u32 end = string->origin + (locator & 0xffff) + (locator >> 16);

		if (!string->pointer && end > size)
			size = end;
		dwprof_forget(&size);
	}
	return size;
}

/* A system call's tracepoint reads user memory for perf, but hands BPF only the pointer. */
static __always_inline void add_user_string(void *context, struct dwprof_writer *writer,
					    const struct probe_string *string)
{
	void *to = dwprof_slice(writer, writer->offset + writer->left, MAX_USER_STRING);
	const void *from = (const void *)kernel_word(context, string->pointer);
	__u64 size = kernel_word(context, string->byte_count);
	__u32 locator;

	if (!to)
		return;
	if (size > MAX_USER_BYTES)
		size = MAX_USER_BYTES;
	if (!string->byte_count)
		size = bpf_probe_read_user_str(to, MAX_USER_STRING, from);
	else if (bpf_probe_read_user(to, size, from))
		size = 0;
	/* An error is a large number here. Every failed read has left zeros. */
	if (size > MAX_USER_STRING)
		size = 1;
	locator = size << 16 | writer->left;
	dwprof_write(writer, writer->offset + string->locator, &locator, sizeof(locator));
	writer->left += size;
	dwprof_forget(&writer->left);
}

static __always_inline __u32 copy_fields(void *context, struct dwprof_writer *writer, __u64 size,
					 const __u32 room)
{
	void *to = dwprof_slice(writer, writer->offset, room);

	/* The compiler would drop the test of a bound that the verifier needs. */
	asm volatile("" : "+r"(size));
	return to && size <= room && !bpf_probe_read_kernel(to, size, context) ? size : 0;
}

static __always_inline __u32 payload_of_tracepoint(void *context, struct dwprof_writer *writer,
						   const struct probe_site *site, __u32 size)
{
	if (size <= PAYLOAD_USUAL_SIZE)
		writer->left = copy_fields(context, writer, size, PAYLOAD_USUAL_SIZE);
	else
		writer->left = copy_fields(context, writer, size, PAYLOAD_MAX_SIZE);
	/* For BPF, the kernel has put a pointer to its registers over these fields. */
	write_common(writer, site);
	dwprof_forget(&writer->left);
	for (__u32 i = 0; i < MAX_USER_STRINGS && site->strings[i].pointer; i++)
		add_user_string(context, writer, &site->strings[i]);
	return writer->left;
}

static __always_inline __u64 register_at(void *context, __u16 place)
{
	return place == PROBE_NO_REGISTER ? 0 : kernel_word(context, place);
}

static __always_inline __u64 evaluate(void *context, const struct probe_argument *argument)
{
	__u64 value = register_at(context, argument->base) + argument->offset +
		      (register_at(context, argument->index) << argument->scale);
	__u64 size = argument->size, spare_bits = 64 - 8 * size;

	if (!size || size > sizeof(value))
		return 0;
	if (argument->is_in_memory)
		bpf_probe_read_user(&value, size, (const void *)value);
	value <<= spare_bits;
	return argument->is_signed ? (__u64)((__s64)value >> spare_bits) : value >> spare_bits;
}

/* The probe's address comes first, as in the kernel's own samples. */
static __always_inline __u32 payload_of_probe(struct dwprof_writer *writer,
					      const struct probe_site *site, __u64 address)
{
	write_common(writer, site);
	writer->offset += sizeof(struct probe_common);
	dwprof_write_address(writer, address);
	return sizeof(struct probe_common) + sizeof(address);
}

static __always_inline __u32 payload_of_uprobe(void *context, struct dwprof_writer *writer,
					       const struct probe_site *site)
{
	__u32 size = payload_of_probe(writer, site, kernel_word(context, DWPROF_PT_REGS_PC));

	for (__u32 i = 0; i < PROBE_MAX_ARGUMENTS && size < site->fixed_size; i++) {
		dwprof_write_address(writer, evaluate(context, &site->arguments[i]));
		size += sizeof(__u64);
	}
	return size;
}
