/* Gives a walker to more ended processes than its map holds, and prints how many were refused. */
#include "sampler/bpf/bpf_sampler.h"

/* PID_MAX_LIMIT in the kernel, so no process has this id or a higher one. */
#define FIRST_PID (1U << 22)

int main(void)
{
	const struct walker_description description = { .number = 1 };
	const struct sampler_options options = { .stack_bytes = SAMPLER_DEFAULT_STACK_BYTES,
						 .walkers = BIT(description.number) };
	const struct bpf_sampler_setup setup = { .options = &options, .cpu_limit = 1 };
	OWNED(bpf_sampler_free) struct bpf_sampler *sampler = NULL;
	OWNED(error_free) struct error *error = bpf_sampler_new(&setup, &sampler);
	unsigned refused = 0;

	if (error) {
		fprintf(stderr, "%s\n", error->message);
		return 1;
	}
	for (uint32_t i = 0; i < 3 * WALKER_MAX_PROCESSES; i++)
		refused += !bpf_sampler_walk(sampler, FIRST_PID + i, &description);
	printf("%u\n", refused);
	return 0;
}
