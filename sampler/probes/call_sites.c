#include "sampler/probes/call_sites.h"

#include "modules/section.h"

#define MAX_PARAMETERS 3

/* A C function's calling convention. Registers go by their places in struct pt_regs. */
static const struct convention {
	uint8_t word_size;
	uint8_t stack_pointer;
	uint8_t result;
	uint8_t link;			    /* 0 if a call pushes the return address */
	uint8_t goroutine;		    /* where Go keeps its g; 0 if not in a register */
	bool has_parameters_on_stack;	    /* or else... */
	uint8_t parameters[MAX_PARAMETERS]; /* ...in these */
} conventions[ARCH_COUNT] = {
	[ARCH_X86_64] = { 8, 19, 10, .goroutine = 1, .parameters = { 14, 13, 12 } },
	[ARCH_X86] = { 4, 19, 10, .has_parameters_on_stack = true },
	[ARCH_ARM64] = { 8, 31, 0, .link = 30, .goroutine = 28, .parameters = { 0, 1, 2 } },
};

static struct probe_argument in_register(const struct convention *convention, uint8_t place)
{
	return (struct probe_argument){ .base = place * sizeof(uint64_t),
					.index = PROBE_NO_REGISTER,
					.size = convention->word_size };
}

static struct probe_argument parameter(const struct convention *convention, uint8_t number)
{
	struct probe_argument argument = in_register(convention, convention->stack_pointer);

	if (!number)
		return (struct probe_argument){ .base = PROBE_NO_REGISTER,
						.index = PROBE_NO_REGISTER };
	if (!convention->has_parameters_on_stack)
		return in_register(convention, convention->parameters[number - 1]);
	argument.offset = (int64_t)number * convention->word_size;
	argument.is_in_memory = true;
	return argument;
}

static void describe_parameters(const struct convention *convention,
				const struct call_signature *signature,
				struct probe_argument *arguments)
{
	arguments[CALL_BLOCK] = parameter(convention, signature->block);
	arguments[CALL_COUNT] = parameter(convention, signature->count);
	arguments[CALL_SIZE] = parameter(convention, signature->size);
	arguments[CALL_BLOCK_PLACE] = parameter(convention, signature->block_place);
	if (signature->result)
		arguments[CALL_RESULT] = parameter(convention, signature->result);
	if (!signature->count) {
		arguments[CALL_COUNT].offset = 1;
		arguments[CALL_COUNT].size = convention->word_size;
	}
}

static bool is_go(const struct image *image)
{
	return section_find(image, ".go.buildinfo") || section_find(image, ".gopclntab");
}

/* Just after a return, the address that it took is still below the stack pointer. */
static struct probe_site describe(const struct image *image, enum call_role role)
{
	const struct convention *convention = &conventions[image->arch];
	struct probe_site site = { .roles = role };
	struct probe_argument *arguments = site.arguments;

	arguments[CALL_STACK_POINTER] = in_register(convention, convention->stack_pointer);
	if (convention->link) {
		arguments[CALL_RETURN_ADDRESS] = in_register(convention, convention->link);
	} else {
		arguments[CALL_STACK_POINTER].offset =
			role == CALL_RESUMES ? -convention->word_size : 0;
		arguments[CALL_RETURN_ADDRESS] = arguments[CALL_STACK_POINTER];
		arguments[CALL_RETURN_ADDRESS].is_in_memory = true;
	}
	arguments[CALL_RESULT] = in_register(convention, convention->result);
	if (convention->goroutine && is_go(image))
		arguments[CALL_GOROUTINE] = in_register(convention, convention->goroutine);
	return site;
}

struct error *call_sites_add(struct probe *probe, struct image *image, uint64_t address,
			     enum call_role role, const struct call_signature *signature)
{
	const struct probe_site described = describe(image, role);
	struct probe_site *site;

	if (!conventions[image->arch].goroutine && is_go(image))
		return error_new(ENOTSUP, "%s is 32-bit Go, whose calls cannot be followed",
				 image->path);
	TRY(probe_add_user_place(probe, image, address, 0, &described));
	site = &probe_find_user_place(probe, image, address, &described)->site;
	site->roles |= role;
	if (signature)
		describe_parameters(&conventions[image->arch], signature, site->arguments);
	return NULL;
}
