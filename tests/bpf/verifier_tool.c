/*
 * verifier_tool OBJECT... loads BPF objects, to copy stacks with every walker, and to walk frame
 * pointers. It prints each program's name, that mode, and how many instructions the verifier
 * walked.
 */
#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/sampler.h"
#include "bpf/waits.h"
#include "bpf/walker.h"

#define LOG_STATISTICS 4

static const char *mode;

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
		.job_count = 1,
		.filter = SAMPLER_FILTER_PROCESSES,
	};
	const struct waits_config waits = { .hook = WAITS_SWITCH,
					    .records_wakers = 1,
					    .lists_sleepers = 1 };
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

/* Kernels tell the number in a program's information only from Linux 5.16. */
__attribute__((format(printf, 2, 0))) static int print_count(enum libbpf_print_level level,
							     const char *format, va_list arguments)
{
	char *text = NULL, *count;

	if (vasprintf(&text, format, arguments) < 0)
		exit(1);
	count = strstr(text, "\nprocessed ");
	if (level == LIBBPF_WARN)
		fputs(text, stderr);
	else if (count)
		printf("%s %s %lu\n", strtok(strchr(text, '\''), "'"), mode,
		       strtoul(count + strlen("\nprocessed "), NULL, 10));
	free(text);
	return 0;
}

static void load_all(const char *path, const char *name, __u32 stack_bytes, __u32 walkers)
{
	struct bpf_object *object = open_object(path, stack_bytes, walkers);
	struct bpf_program *program;

	mode = name;
	bpf_object__for_each_program(program, object)
		bpf_program__set_log_level(program, LOG_STATISTICS);
	if (bpf_object__load(object))
		exit(1);
	bpf_object__close(object);
}

int main(int argc, char **argv)
{
	libbpf_set_print(print_count);
	for (int i = 1; i < argc; i++) {
		load_all(argv[i], "walkers", 8 << 20, ~0U);
		load_all(argv[i], "fp", 0, 0);
	}
	return 0;
}
