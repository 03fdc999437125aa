#include "modules/arm_plt.h"

#include "core/cursor.h"

/* An instruction reads the program counter as its own address and so much more. */
#define PC_AHEAD 8

/* These have a constant in their lowest 12 bits. */
#define CONSTANT_BITS 0xfffU
#define ADD_IP_PC 0xe28fc000
#define ADD_IP_IP 0xe28cc000
#define LOAD_PC 0xe5bcf000 /* ldr pc, [ip, #N]! */

/* lld's stub for a slot that is far away: ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip]. */
#define FAR_STUB "\x04\xc0\x9f\xe5\x0f\xc0\x8c\xe0\x00\xf0\x9c\xe5"

/* A byte, rotated right by twice the four bits above it. */
static uint32_t constant_of(uint32_t word)
{
	unsigned right = 2 * (word >> 8 & 0xf);

	return (word & 0xff) >> right | (word & 0xff) << (32 - right) % 32;
}

bool arm_plt_decode(const uint8_t bytes[ARM_PLT_SIZE], uint64_t address, struct arm_plt_stub *stub)
{
	struct cursor code = cursor_over(bytes, ARM_PLT_SIZE);
	uint32_t slot = address + PC_AHEAD, word;

	if (cursor_accept(&code, FAR_STUB, sizeof(FAR_STUB) - 1)) {
		stub->jump = address + code.position - sizeof(word);
		stub->slot = (uint32_t)(slot + sizeof(word) + cursor_u32(&code));
		return true;
	}
	word = cursor_u32(&code);
	if ((word & ~CONSTANT_BITS) != ADD_IP_PC)
		return false;
	do {
		slot += constant_of(word);
		word = cursor_u32(&code);
	} while ((word & ~CONSTANT_BITS) == ADD_IP_IP);
	stub->jump = address + code.position - sizeof(word);
	stub->slot = slot + (word & CONSTANT_BITS);
	return (word & ~CONSTANT_BITS) == LOAD_PC;
}
