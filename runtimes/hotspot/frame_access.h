/* How step.c and caller.c read the stack and the registers of a frame. */
#pragma once

#include "runtimes/hotspot/machine.h"
#include "runtimes/hotspot/stepper.h"
#include "unwind/abi.h"

#define WORD HOTSPOT_WORD
#define RECORD_SIZE (2 * WORD) /* a saved frame pointer, and a return address above it */

/* How far below the frame pointer an interpreted frame keeps these. */
#define SENDER_SP_DEPTH (1 * WORD)
#define LAST_SP_DEPTH (2 * WORD) /* not 0 while it calls a Java method */
#define METHOD_DEPTH (3 * WORD)

/* A method has up to 65,535 locals, and as many words on its expression stack. */
#define MAX_FRAME_SIZE MIB

static inline const struct abi *abi_in(const struct hotspot_stepper *stepper)
{
	return abi_of(stepper->vm.build->arch);
}

static inline const struct hotspot_machine *machine_of(const struct hotspot_stepper *stepper)
{
	return hotspot_machine_of(stepper->vm.build->arch);
}

static inline bool load(const struct hotspot_stepper *stepper, uint64_t address, uint64_t *value)
{
	return snapshot_read(stepper->vm.sample.snapshot, address, WORD, value) == SNAPSHOT_READ;
}

static inline uint64_t word_at(const struct hotspot_stepper *stepper, uint64_t address)
{
	uint64_t value;

	return load(stepper, address, &value) ? value : 0;
}

static inline uint64_t register_of(const struct hotspot_frame *frame, unsigned number)
{
	const struct hook_frame *native = frame->native;

	return native && native->known_registers & BIT(number) ? native->registers[number] : 0;
}

static inline bool is_above(uint64_t address, uint64_t base)
{
	return address % WORD == 0 && address - base < MAX_FRAME_SIZE;
}

/* arm64 may sign a return address, in the bits above those of user addresses. */
static inline uint64_t without_signature(const struct hotspot_stepper *stepper, uint64_t address)
{
	return stepper->vm.build->arch == ARCH_ARM64 ? address % BIT(48) : address;
}

/* The caller of a frame that has a record at @record. */
static inline struct hotspot_frame above_record(uint64_t record)
{
	return (struct hotspot_frame){ .sp = record + RECORD_SIZE,
				       .pc_place = record + WORD,
				       .fp_place = record };
}

static inline struct hotspot_frame above_frame(const struct hotspot_frame *frame, uint64_t pushed)
{
	return above_record(frame->sp + pushed + frame->blob->frame_size - RECORD_SIZE);
}

/*
 * The caller of an interpreted frame, whose locals and adapter have extended the caller's frame. On
 * arm64 it may instead lie in the unused part of an interpreted caller's, above @sender_sp.
 */
static inline struct hotspot_frame above_interpreted(uint64_t record, uint64_t sender_sp)
{
	struct hotspot_frame caller = above_record(record);

	if (sender_sp > record)
		caller.sp = sender_sp;
	return caller;
}
