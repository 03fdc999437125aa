#include "runtimes/ruby/references.h"

#include "core/cursor.h"

#define MAX_FUNCTION_SIZE 512

#define X86_CMP_MEMORY 0x39
#define X86_CMP_REGISTER 0x3b
#define X86_MOV 0x8b
#define X86_LEA 0x8d
#define X86_CALL 0xe8
#define X86_JMP 0xe9
#define X86_SHORT_JMP 0xeb
#define X86_IS_RIP_RELATIVE(operands) (((operands)&0xc7) == 0x05)

/* The first also stands for b, and the last for a 32-bit or 64-bit ldr with an unsigned offset. */
#define ARM64_IS_BL(code) (((code)&0x7c000000) == 0x14000000)
#define ARM64_IS_ADRP(code) (((code)&0x9f000000) == 0x90000000)
#define ARM64_IS_ADD(code) (((code)&0xffc00000) == 0x91000000)
#define ARM64_IS_LDR(code) (((code)&0xbfc00000) == 0xb9400000)
#define ARM64_REGISTERS 32
#define ARM64_PAGE_BITS 12

static void add(struct ruby_addresses *addresses, uint64_t address)
{
	if (addresses->count < ARRAY_SIZE(addresses->items))
		addresses->items[addresses->count++] = address;
}

static void add_callee(struct ruby_references *references, const struct image *image,
		       uint64_t address)
{
	const struct image_segment *segment = image_segment_at(image, address);

	if (segment && segment->is_code)
		add(&references->callees, address);
}

static void scan_x86_64(struct ruby_references *references, const struct image *image,
			uint64_t function, struct cursor all)
{
	while (cursor_left(&all)) {
		uint8_t opcode = cursor_u8(&all);
		struct cursor code = all;
		bool is_jump = opcode == X86_CALL || opcode == X86_JMP || opcode == X86_SHORT_JMP;
		bool is_access = (opcode == X86_CMP_MEMORY || opcode == X86_CMP_REGISTER ||
				  opcode == X86_MOV || opcode == X86_LEA) &&
				 X86_IS_RIP_RELATIVE(cursor_u8(&code));
		int64_t distance = opcode == X86_SHORT_JMP ? (int8_t)cursor_u8(&code)
							   : (int32_t)cursor_u32(&code);

		if (is_jump && !code.failed)
			add_callee(references, image, function + code.position + distance);
		if (is_access && !code.failed)
			add(&references->data, function + code.position + distance);
	}
}

static uint64_t field(uint32_t code, unsigned first, unsigned width)
{
	return code >> first & (BIT(width) - 1);
}

static uint64_t signed_field(uint32_t code, unsigned first, unsigned width)
{
	return (field(code, first, width) ^ BIT(width - 1)) - BIT(width - 1);
}

/* An address is made in steps, so this follows what each register holds. 0 is not known. */
static void scan_arm64(struct ruby_references *references, const struct image *image,
		       uint64_t function, struct cursor all)
{
	uint64_t values[ARM64_REGISTERS] = { 0 };

	while (cursor_left(&all) >= sizeof(uint32_t)) {
		const uint64_t pc = function + all.position;
		const uint32_t code = cursor_u32(&all);
		const uint64_t base = values[field(code, 5, 5)], offset = field(code, 10, 12);
		uint64_t *result = &values[field(code, 0, 5)];

		if (ARM64_IS_BL(code)) {
			add_callee(references, image, pc + 4 * signed_field(code, 0, 26));
		} else if (ARM64_IS_ADRP(code)) {
			uint64_t pages = 4 * signed_field(code, 5, 19) + field(code, 29, 2);

			*result = ((pc >> ARM64_PAGE_BITS) + pages) << ARM64_PAGE_BITS;
		} else if (ARM64_IS_ADD(code) && base) {
			*result = base + offset;
			add(&references->data, *result);
		} else if (ARM64_IS_LDR(code) && base) {
			add(&references->data, base + (offset << field(code, 30, 2)));
			*result = 0;
		}
	}
}

void ruby_references_add(struct ruby_references *references, const struct image *image,
			 uint64_t function, uint64_t size)
{
	uint8_t code[MAX_FUNCTION_SIZE];

	size = image_read(image, function, code, MIN(size ?: sizeof(code), sizeof(code)));
	(image->arch == ARCH_ARM64 ? scan_arm64 : scan_x86_64)(references, image, function,
							       cursor_over(code, size));
}
