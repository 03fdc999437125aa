/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Writes a hit's fields as its format lays them out, into a payload that has been begun. */
#pragma once

#include "bpf/job.bpf.h"
#include "bpf/probe.h"

#define PAYLOAD_MAX_SIZE 8192 /* the kernel's limit */

/* As much of a system call's arguments as the kernel's own tracing keeps by default. */
#define MAX_USER_STRINGS 3
#define MAX_USER_STRING 512
#define MAX_USER_BYTES 63

static __always_inline __u64 kernel_word(const void *start, __u32 offset)
{
	return dwprof_kernel_word((const char *)start + offset);
}

static __always_inline void *payload_at(struct dwprof_job *job, __u32 offset)
{
	return dwprof_at(job, job->record.payload.offset + offset);
}

static __always_inline void write_common(struct dwprof_job *job, const struct probe_site *site)
{
	*(struct probe_common *)payload_at(job, 0) =
		(struct probe_common){ .type = site->type, .tid = bpf_get_current_pid_tgid() };
}

static __always_inline void write_word(struct dwprof_job *job, __u64 word)
{
	*(__u64 *)payload_at(job, job->record.payload.size) = word;
	job->record.payload.size += sizeof(word);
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
static __always_inline void add_user_string(void *context, struct dwprof_job *job,
					    const struct probe_string *string)
{
	struct dwprof_part *payload = &job->record.payload;
	void *to = payload_at(job, payload->size);
	const void *from = (const void *)kernel_word(context, string->pointer);
	__u64 size = kernel_word(context, string->byte_count);

	if (size > MAX_USER_BYTES)
		size = MAX_USER_BYTES;
	if (!string->byte_count)
		size = bpf_probe_read_user_str(to, MAX_USER_STRING, from);
	else if (bpf_probe_read_user(to, size, from))
		size = 0;
	/* An error is a large number here. Every failed read has left zeros. */
	if (size > MAX_USER_STRING)
		size = 1;
	*(__u32 *)payload_at(job, string->locator) = size << 16 | payload->size;
	payload->size += size;
}

static __always_inline void write_tracepoint(void *context, struct dwprof_job *job,
					     const struct probe_site *site)
{
	__u64 size = tracepoint_size(context, site);

	DWPROF_OPAQUE(size);
	if (size <= PAYLOAD_MAX_SIZE && !bpf_probe_read_kernel(payload_at(job, 0), size, context))
		job->record.payload.size = size;
	/* For BPF, the kernel has put a pointer to its registers over these fields. */
	write_common(job, site);
	for (__u32 i = 0; i < MAX_USER_STRINGS && site->strings[i].pointer; i++)
		add_user_string(context, job, &site->strings[i]);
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
static __always_inline void write_probe(struct dwprof_job *job, const struct probe_site *site,
					__u64 address)
{
	write_common(job, site);
	job->record.payload.size = sizeof(struct probe_common);
	write_word(job, address);
}

static __always_inline void write_uprobe(void *context, struct dwprof_job *job,
					 const struct probe_site *site)
{
	write_probe(job, site, kernel_word(context, DWPROF_PT_REGS_PC));
	for (__u32 i = 0; i < PROBE_MAX_ARGUMENTS && job->record.payload.size < site->fixed_size;
	     i++)
		write_word(job, evaluate(context, &site->arguments[i]));
}
