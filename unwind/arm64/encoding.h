/*
 * The fields of an A64 instruction, and the forms that several files look for. The source is the
 * "A64 instruction set encoding" chapter of the Arm Architecture Reference Manual.
 */
#pragma once

#include "core/arch.h"

#define A64_SIZE 4

/* As a register's number, 31 is the stack pointer in some fields, and zero in the others. */
#define A64_ZERO 31

#define A64_SVC_0 0xd4000001U
#define A64_NOP 0xd503201fU

static inline uint32_t a64_field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & (BIT(width) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, unsigned low, unsigned width)
{
	return (int64_t)((uint64_t)word << (64 - low - width)) >> (64 - width);
}

static inline bool a64_is(uint32_t word, uint32_t mask, uint32_t form)
{
	return (word & mask) == form;
}

/* The register that is written, loaded or stored. */
static inline uint8_t a64_rd(uint32_t word)
{
	return a64_field(word, 0, 5);
}

/* The first operand, or the base of an address. */
static inline uint8_t a64_rn(uint32_t word)
{
	return a64_field(word, 5, 5);
}

/* The second operand, or the index of an address. */
static inline uint8_t a64_rm(uint32_t word)
{
	return a64_field(word, 16, 5);
}

/* MOVZ, with no shift, into the 64-bit register; bit 31 is clear for its lower half. */
static inline uint32_t a64_move(uint8_t reg, uint16_t value)
{
	return 0xd2800000U | (uint32_t)value << 5 | reg;
}

/* BL, BLR, and the forms of BLR that authenticate their target. */
static inline bool a64_is_call(uint32_t word)
{
	return a64_is(word, 0xfc000000, 0x94000000) || a64_is(word, 0xfefff000, 0xd63f0000);
}

static inline bool a64_is_jump(uint32_t word)
{
	return a64_is(word, 0xfc000000, 0x14000000);
}

/* Where the ADR or ADRP at @address points. */
static inline uint64_t a64_address_made(uint32_t word, uint64_t address)
{
	int64_t offset = a64_signed_field(word, 5, 19) * 4 + a64_field(word, 29, 2);

	return word >> 31 ? (address & ~UINT64_C(0xfff)) + offset * 4096 : address + offset;
}
