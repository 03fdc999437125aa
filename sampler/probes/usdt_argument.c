#include "sampler/probes/usdt_argument.h"

#include "core/number.h"
#include "core/text.h"

#define REGISTER_SIZE sizeof(uint64_t)
#define X86_64_PC 16
#define ARM64_SP 31

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

/* By their places in struct pt_regs, each at every width. */
static const char *const x86_64_registers[] = {
	" r15 r15d r15w r15b ", " r14 r14d r14w r14b ",	   " r13 r13d r13w r13b ",
	" r12 r12d r12w r12b ", " rbp ebp bp bpl ",	   " rbx ebx bx bl bh ",
	" r11 r11d r11w r11b ", " r10 r10d r10w r10b ",	   " r9 r9d r9w r9b ",
	" r8 r8d r8w r8b ",	" rax eax ax al ah ",	   " rcx ecx cx cl ch ",
	" rdx edx dx dl dh ",	" rsi esi si sil ",	   " rdi edi di dil ",
	[X86_64_PC] = " rip ",	[19] = " rsp esp sp spl ",
};

static bool take(const char **text, const char *word)
{
	if (!text_starts_with(*text, word))
		return false;
	*text += strlen(word);
	return true;
}

/* Adds it to *@sum. */
static bool take_integer(const char **text, __s64 *sum)
{
	const char *rest = *text;
	bool is_negative = take(&rest, "-");
	uint64_t value;

	if (!(take(&rest, "0x") ? number_take_hex : number_take_decimal)(&rest, &value))
		return false;
	*sum = (uint64_t)*sum + (is_negative ? -value : value);
	*text = rest;
	return true;
}

static bool take_x86_64_register(const char **text, __u16 *place)
{
	size_t length = **text == '%' ? strspn(*text + 1, NAME_LETTERS) : 0;
	char word[8] = " ";

	if (!length || length > 4)
		return false;
	memcpy(mempcpy(word + 1, *text + 1, length), " ", 2);
	for (size_t i = 0; i < ARRAY_SIZE(x86_64_registers); i++) {
		if (x86_64_registers[i] && strstr(x86_64_registers[i], word)) {
			/* "%ah" is the second byte. */
			*place = i * REGISTER_SIZE + (word[length] == 'h');
			*text += 1 + length;
			return true;
		}
	}
	return false;
}

/* A sum of numbers and at most one symbol, such as "40+table". It may be empty. */
static void take_displacement(const char **text, struct usdt_argument *result)
{
	for (;; take(text, "+")) {
		size_t length = strspn(*text, NAME_LETTERS);

		if (take_integer(text, &result->argument.offset))
			continue;
		if (!length || length >= sizeof(result->symbol) || result->symbol[0])
			return;
		memcpy(result->symbol, *text, length);
		*text += length;
	}
}

static bool take_x86_64_operand(const char **text, struct usdt_argument *result)
{
	struct probe_argument *argument = &result->argument;
	uint64_t factor = 1;

	if (take(text, "$"))
		return take_integer(text, &argument->offset);
	if (**text == '%')
		return take_x86_64_register(text, &argument->base);
	argument->is_in_memory = true;
	take_displacement(text, result);
	if (!take(text, "("))
		return false;
	take_x86_64_register(text, &argument->base);
	if (take(text, ",") && (!take_x86_64_register(text, &argument->index) ||
				(take(text, ",") && !number_take_decimal(text, &factor))))
		return false;
	argument->scale = factor ? __builtin_ctzll(factor) : 0;
	/* Without a base, a symbol is at a fixed address, which is as far from the probe. */
	if (result->symbol[0] && argument->base == PROBE_NO_REGISTER)
		argument->base = X86_64_PC * REGISTER_SIZE;
	return take(text, ")") &&
	       (argument->base == X86_64_PC * REGISTER_SIZE) == !!result->symbol[0];
}

static bool take_arm64_register(const char **text, __u16 *place)
{
	uint64_t number = ARM64_SP;

	if (take(text, "xzr") || take(text, "wzr"))
		return true;
	if (!take(text, "sp") && !((take(text, "x") || take(text, "w")) &&
				   number_take_decimal(text, &number) && number < ARM64_SP))
		return false;
	*place = number * REGISTER_SIZE;
	return true;
}

static bool take_arm64_operand(const char **text, struct probe_argument *argument)
{
	uint64_t shift = 0;

	take(text, "#");
	argument->is_in_memory = take(text, "[");
	if (!argument->is_in_memory)
		return take_integer(text, &argument->offset) ||
		       take_arm64_register(text, &argument->base);
	if (!take_arm64_register(text, &argument->base))
		return false;
	if (take(text, ", #") || take(text, ", ") || take(text, ",")) {
		if (!take_integer(text, &argument->offset) &&
		    (**text != 'x' || !take_arm64_register(text, &argument->index)))
			return false;
	}
	if (take(text, ", lsl #") || take(text, ", lsl "))
		number_take_decimal(text, &shift);
	argument->scale = shift;
	return take(text, "]");
}

/* Arguments are parted by spaces, but arm64 has spaces within its brackets too. */
static const char *end_of(const char *text)
{
	text += strcspn(text, " [");
	if (*text == '[')
		text += strcspn(text, "]");
	return text + strcspn(text, " ");
}

/* The note names only one register of a pair, and a negative index would not wrap around. */
static bool needs_64_bit_code(const struct probe_argument *argument, uint64_t size)
{
	if (argument->is_in_memory)
		return argument->index != PROBE_NO_REGISTER;
	return size > X86_WORD && argument->base != PROBE_NO_REGISTER;
}

bool usdt_argument_take(const char **text, enum arch arch, struct usdt_argument *result)
{
	struct probe_argument *argument = &result->argument;
	const char *rest = *text + strspn(*text, " ");
	uint64_t size = arch_word_size(arch);

	if (!*rest)
		return false;
	*text = end_of(rest);
	*result =
		(struct usdt_argument){ { .base = PROBE_NO_REGISTER, .index = PROBE_NO_REGISTER } };
	if (memchr(rest, '@', *text - rest)) {
		argument->is_signed = take(&rest, "-");
		if (!number_take_decimal(&rest, &size) || !take(&rest, "@"))
			return true;
	}
	if ((arch == ARCH_ARM64 ? take_arm64_operand(&rest, argument)
				: take_x86_64_operand(&rest, result)) &&
	    rest == *text && size <= REGISTER_SIZE &&
	    !(arch_is_32_bit(arch) && needs_64_bit_code(argument, size)))
		argument->size = size;
	return true;
}
