#include "sampler/bpf_sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/stat.h>

#include "bpf/sampler.h"
#include "sampler/bpf_record.h"

#define MIN_RING_BYTES (8 * MIB)
#define MAX_RING_BYTES (128 * MIB)

/* PROC_PID_INIT_INO, for a kernel that is built without PID namespaces. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* A sample is stamped before it takes its place, so the ring is in order only to within this. */
#define RING_DISORDER_NS NS_PER_MS

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"sampler_object: .incbin \"" BUILD_DIR "/obj/bpf/sampler.bpf.o\"\n"
	"sampler_object_end:\n"
	".popsection");
extern const char sampler_object[] __attribute__((visibility("hidden")));
extern const char sampler_object_end[] __attribute__((visibility("hidden")));

struct bpf_sampler {
	struct bpf_object *object;
	struct ring_buffer *ring;
	struct sampler_counters reported;

	/* While draining. */
	struct harvest *harvest;
	struct error *error;
};

static struct bpf_map *map_named(const struct bpf_sampler *sampler, const char *name)
{
	return bpf_object__find_map_by_name(sampler->object, name);
}

int bpf_sampler_program_fd(const struct bpf_sampler *sampler)
{
	return bpf_program__fd(bpf_object__find_program_by_name(sampler->object, "take_sample"));
}

int bpf_sampler_ring_fd(const struct bpf_sampler *sampler)
{
	return bpf_map__fd(map_named(sampler, "samples"));
}

/* A negative result makes libbpf stop, after this record. */
static int take_record(void *context, void *bytes, size_t size)
{
	struct bpf_sampler *sampler = context;
	struct bpf_sample sample;

	sampler->error = bpf_record_decode(bytes, size, &sample);
	if (!sampler->error)
		sampler->error = harvest_add(sampler->harvest, &sample.event);
	if (sampler->error ||
	    sample.event.time_ns > sampler->harvest->horizon_ns + RING_DISORDER_NS)
		return -1;
	return 0;
}

/* Room for a tenth of a second of ordinary stacks from each CPU, and for many of the largest. */
static uint32_t ring_size(const struct sampler_options *options, uint32_t cpu_count)
{
	size_t wanted = MAX(cpu_count * MIB, 32 * (size_t)options->stack_bytes);
	size_t size = MIN_RING_BYTES;

	while (size < wanted && size < MAX_RING_BYTES)
		size *= 2;
	return size;
}

static uint32_t own_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? FIRST_PID_NAMESPACE : status.st_ino;
}

static struct error *configure(struct bpf_sampler *sampler, const struct sampler_options *options,
			       uint32_t cpu_count)
{
	uint32_t ring_bytes = ring_size(options, cpu_count);
	const struct sampler_config config = {
		.pid_namespace = own_pid_namespace(),
		.stack_bytes = options->stack_bytes,
		.max_depth = options->max_stack,
		.wakeup_bytes = ring_bytes / 4,
	};

	if (bpf_map__set_initial_value(map_named(sampler, SAMPLER_CONFIG_SECTION), &config,
				       sizeof(config)) ||
	    bpf_map__set_max_entries(map_named(sampler, "samples"), ring_bytes))
		return error_system(errno, "cannot configure the BPF program");
	return NULL;
}

static struct error *load_error(int code)
{
	if (code == EPERM)
		return error_new(code, "this user may not load BPF programs: run dwprof with sudo");
	return error_new(code,
			 "the kernel refused the BPF program: %s\n"
			 "It needs Linux 5.19 or later, with BTF. Add -v to see why.",
			 strerror(code));
}

struct error *bpf_sampler_load(const struct sampler_options *options, uint32_t cpu_count,
			       struct bpf_sampler **result)
{
	OWNED(bpf_sampler_free) struct bpf_sampler *sampler = calloc(1, sizeof(*sampler));
	size_t size = (uintptr_t)sampler_object_end - (uintptr_t)sampler_object;
	LIBBPF_OPTS(bpf_object_open_opts, how, .object_name = "dwprof");

	TRY_ALLOC(sampler);
	sampler->object = bpf_object__open_mem(sampler_object, size, &how);
	if (!sampler->object)
		return error_system(errno, "cannot open the BPF program");
	TRY(configure(sampler, options, cpu_count));
	if (bpf_object__load(sampler->object))
		return load_error(errno);
	sampler->ring = ring_buffer__new(bpf_sampler_ring_fd(sampler), take_record, sampler, NULL);
	if (!sampler->ring)
		return error_system(errno, "cannot map the BPF ring buffer");
	*result = TAKE(sampler);
	return NULL;
}

void bpf_sampler_free(struct bpf_sampler *sampler)
{
	ring_buffer__free(sampler->ring);
	bpf_object__close(sampler->object);
	free(sampler);
}

static struct error *report_losses(struct bpf_sampler *sampler, struct harvest *harvest)
{
	struct sampler_counters counters;
	const uint32_t key = 0;

	if (bpf_map_lookup_elem(bpf_map__fd(map_named(sampler, SAMPLER_COUNTERS_SECTION)), &key,
				&counters))
		return error_system(errno, "cannot read the BPF program's counters");
	TRY(harvest_add_loss(harvest, LOSS_SAMPLES,
			     counters.lost_samples - sampler->reported.lost_samples));
	sampler->reported = counters;
	return NULL;
}

struct error *bpf_sampler_drain(struct bpf_sampler *sampler, struct harvest *harvest)
{
	sampler->harvest = harvest;
	ring_buffer__consume(sampler->ring);
	TRY(TAKE(sampler->error));
	return report_losses(sampler, harvest);
}
