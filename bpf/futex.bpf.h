/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the futex that a thread sleeps on, from the arguments of its system call. The kernel keeps
 * those with the user registers until the call returns, so no futex call need be traced.
 */
#pragma once

#include "bpf/common.bpf.h"
#include "bpf/waits.h"

/* From include/uapi/linux/futex.h: the operations of futex(2) that sleep. */
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_WAIT_REQUEUE_PI 11
#define FUTEX_LOCK_PI2 13
#define FUTEX_OPERATION_MASK 0x7f
#define FUTEX_WAITV_MAX 128

/* An entry of the vector that futex_waitv(2) takes. */
struct futex_entry {
	__u64 value; /* the thread sleeps if the futex holds this */
	__u64 address;
	__u64 flags;
};

/* The numbers of system calls. 32-bit x86 and ARM agree on those that matter here. */
#define CALL_FUTEX_WAITV 449
#define CALL_FUTEX_WAIT 455
#define CALL_32_RESTART 0
#define CALL_32_FUTEX 240
#define CALL_32_FUTEX_TIME64 422

struct system_call {
	__u64 first, second; /* its arguments */
	__u32 number;
	__u32 is_32_bit;
};

#ifdef __TARGET_ARCH_arm64
#define CALL_FUTEX 98
#define CALL_RESTART 128

/* Fails if the thread is in no call, or if the result has replaced the first argument. */
static __always_inline int read_system_call(const __u64 *registers, struct system_call *call)
{
	call->number = dwprof_kernel_word(registers + DWPROF_SYSCALL_NUMBER);
	call->is_32_bit = dwprof_kernel_word(registers + DWPROF_PSTATE) & DWPROF_MODE_32_BIT;
	call->first = dwprof_kernel_word(registers);
	call->second = dwprof_kernel_word(registers + 1);
	return call->first == dwprof_kernel_word(registers + DWPROF_SYSCALL_NUMBER - 1);
}
#else
#define CALL_FUTEX 202
#define CALL_RESTART 219

/* -ENOSYS, which is in the place of the result until the call has one. */
#define NO_RESULT_YET ((__u64)-38)

/* Fails if the thread is in no call, or if that has its result. */
static __always_inline int read_system_call(const struct dwprof_pt_regs *registers,
					    struct system_call *call)
{
	const struct dwprof_general_registers *general = &registers->general;

	if (dwprof_kernel_word(&general->rax) != NO_RESULT_YET)
		return 0;
	call->number = dwprof_kernel_word(&registers->orig_rax);
	call->is_32_bit = (__u16)dwprof_kernel_word(&registers->cs) == DWPROF_USER32_CS;
	call->first = dwprof_kernel_word(call->is_32_bit ? &general->rbx : &general->rdi);
	call->second = dwprof_kernel_word(call->is_32_bit ? &general->rcx : &general->rsi);
	return 1;
}
#endif

static __always_inline int is_sleeping_operation(__u32 operation)
{
	operation &= FUTEX_OPERATION_MASK;
	return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
	       operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
	       operation == FUTEX_WAIT_REQUEUE_PI;
}

/* The lock of a struct waits_note, for a sleeping thread whose user registers are at @address. */
DWPROF_VERIFIED_ONCE __u64 lock_in_registers(__u64 address)
{
	struct system_call call;
	__u64 lock;

	if (!read_system_call((const void *)address, &call))
		return 0;
	lock = call.is_32_bit ? (__u32)call.first : call.first & WAITS_LOCK_ADDRESS;
	if (call.number == CALL_FUTEX_WAIT)
		return lock;
	if (call.number == CALL_FUTEX_WAITV)
		return lock | WAITS_LOCK_IS_VECTOR;
	if (call.is_32_bit ? call.number == CALL_32_FUTEX || call.number == CALL_32_FUTEX_TIME64
			   : call.number == CALL_FUTEX)
		return is_sleeping_operation(call.second) ? lock : 0;
	/* After a stop, a call with a timeout goes on under this number, with its old arguments. */
	if (call.number == (call.is_32_bit ? CALL_32_RESTART : CALL_RESTART))
		return lock | WAITS_LOCK_IS_UNSURE;
	return 0;
}

static __always_inline __u64 lock_of_task(struct task_struct___dwprof *task)
{
	__u64 address = (__u64)dwprof_user_registers(task);

	dwprof_forget(&address);
	return lock_in_registers(address);
}

struct vector_search {
	struct futex_entry entry;
	__u64 address; /* of the vector */
	__u64 lock;
	__u32 count; /* of its entries */
	__u32 has_change;
};

/* Finds the only futex of the vector, or the only one that has changed and so ended the wait. */
DWPROF_STEP(search_vector, struct vector_search, search)
{
	struct futex_entry *entry = &search->entry;
	__u64 address = search->address + index * sizeof(*entry);
	__u32 value;

	if (dwprof_read_user(thread, address, entry, sizeof(*entry))) {
		search->lock = 0;
		return 1;
	}
	address = entry->address & WAITS_LOCK_ADDRESS;
	if (!index)
		search->lock = search->count == 1 ? address : 0;
	if (dwprof_read_user(thread, address, &value, sizeof(value)) || value == entry->value)
		return 0;
	search->lock = search->has_change ? 0 : address;
	return search->has_change++ != 0;
}

static __always_inline int can_read_memory(const struct dwprof_thread *thread)
{
#ifdef DWPROF_OTHER_THREADS
	return 1;
#else
	return (__u64)thread->task == bpf_get_current_task();
#endif
}

DWPROF_FUNCTION(count_vector_entries)
{
	struct system_call call;

	return read_system_call(thread->job->registers.all, &call) && can_read_memory(thread)
		       ? (__u32)call.second
		       : 0;
}

/* Sets the lock of the note at the end of the record's head. The job must have the registers. */
DWPROF_FUNCTION(add_lock)
{
	struct waits_note *note = dwprof_head_end(thread->job);
	struct vector_search *search = dwprof_spare(thread);

	if (note->state != WAITS_SLEEP)
		return 0;
	note->lock = lock_in_registers((__u64)thread->job->registers.all);
	if (!(note->lock & WAITS_LOCK_IS_VECTOR))
		return 0;
	search->address = note->lock & WAITS_LOCK_ADDRESS;
	search->lock = note->lock;
	search->count = count_vector_entries(thread);
	search->has_change = 0;
	DWPROF_REPEAT(thread, search_vector, search, search->count, FUTEX_WAITV_MAX);
	note->lock = search->lock;
	return 0;
}
