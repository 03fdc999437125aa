/*
 * verifier_tool OBJECT... loads BPF objects, to copy stacks with every walker, to copy them with
 * none, and to walk frame pointers. It prints each program's name, that mode, and how many
 * instructions the verifier walked.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/sampler.h"
#include "bpf/waits.h"
#include "bpf/walker.h"

static void set_constants(struct bpf_object *object, const char *name, const void *from,
			  size_t size)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name);

	if (map && bpf_map__set_initial_value(map, from, size))
		exit(1);
}

static struct bpf_object *open_object(const char *path, __u32 stack_bytes, __u32 walkers)
{
	const struct sampler_config config = {
		.pid_namespace = 1,
		.stack_bytes = stack_bytes,
		.open_stack_bytes = stack_bytes / 32,
		.max_depth = 8192,
		.wakeup_bytes = 2 << 20,
		.cpus_per_ring = 8,
		.ring_count = 1,
		.filter = SAMPLER_FILTER_PROCESSES,
	};
	const struct waits_config waits = { .hook = WAITS_SWITCH, .records_wakers = 1 };
	const struct sampler_clock clock = { .period_ns = 1000000, .budget_bytes = 2500000 };
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_map *map;

	if (!object)
		exit(1);
	set_constants(object, SAMPLER_CONFIG_SECTION, &config, sizeof(config));
	set_constants(object, SAMPLER_CLOCK_SECTION, &clock, sizeof(clock));
	set_constants(object, WAITS_CONFIG_SECTION, &waits, sizeof(waits));
	set_constants(object, WALKER_MASK_SECTION, &walkers, sizeof(walkers));
	bpf_object__for_each_map(map, object)
		bpf_map__set_max_entries(map, 1);
	return object;
}

static void load_all(const char *path, const char *mode, __u32 stack_bytes, __u32 walkers)
{
	struct bpf_object *object = open_object(path, stack_bytes, walkers);
	struct bpf_program *program;

	if (bpf_object__load(object))
		exit(1);
	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			exit(1);
		printf("%s %s %u\n", bpf_program__name(program), mode, info.verified_insns);
	}
	bpf_object__close(object);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		load_all(argv[i], "walkers", 8 << 20, ~0U);
		load_all(argv[i], "dwarf", 8 << 20, 0);
		load_all(argv[i], "fp", 0, 0);
	}
	return 0;
}
