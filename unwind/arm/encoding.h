/*
 * 32-bit ARM has two sets of instructions: ARM (A32), of one word each, and Thumb (T32), of one or
 * two halfwords. An address of Thumb code has ARM_THUMB_BIT set, here as in the link register.
 *
 * This has the forms that several files look for. The source is the Arm Architecture Reference
 * Manual for ARMv7-A, chapters A5 and A6.
 */
#pragma once

#include "core/arch.h"

#define ARM_HALFWORD 2

/* Each condition but the last differs from its opposite in the lowest bit. */
enum arm_condition {
	ARM_IF_EQUAL = 0,
	ARM_IF_NOT_EQUAL = 1,
	ARM_ALWAYS = 14,
};

/* r4 to r11. */
#define ARM_CALLEE_SAVED 0x0ff0

static inline uint32_t arm_field(uint32_t bits, unsigned low, unsigned width)
{
	return bits >> low & (BIT(width) - 1);
}

static inline int32_t arm_signed_field(uint32_t bits, unsigned low, unsigned width)
{
	return (int32_t)(bits << (32 - low - width)) >> (32 - width);
}

static inline bool arm_bit(uint32_t bits, unsigned number)
{
	return bits >> number & 1;
}

static inline uint8_t arm_register_at(uint32_t bits, unsigned low)
{
	return arm_field(bits, low, 4);
}

static inline bool arm_is(uint32_t bits, uint32_t mask, uint32_t form)
{
	return (bits & mask) == form;
}

static inline uint32_t arm_rotate(uint32_t value, unsigned right)
{
	return value >> right % 32 | value << (32 - right) % 32;
}

static inline bool arm_is_thumb(uint64_t address)
{
	return address & ARM_THUMB_BIT;
}

/* Where the bytes of the instruction at @address are. */
static inline uint64_t arm_untagged(uint64_t address)
{
	return address & ~ARM_THUMB_BIT;
}

/* Whether a Thumb instruction that begins with @halfword has another. */
static inline bool t32_is_wide(uint16_t halfword)
{
	return halfword >= 0xe800;
}

/* IT makes up to four instructions after it conditional. */
static inline bool t32_is_if_then(uint16_t halfword)
{
	return arm_is(halfword, 0xff00, 0xbf00) && arm_field(halfword, 0, 4);
}
