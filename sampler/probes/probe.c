#include "sampler/probes/probe.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "bpf/calls.h"
#include "sampler/targets/proc.h"

/* Where perf_event_attr.config has a uprobe's semaphore: PERF_UPROBE_REF_CTR_OFFSET_SHIFT. */
#define SEMAPHORE_SHIFT 32

/* The kernel's ENOTSUPP, which leaks out of it. */
#define KERNEL_NOT_SUPPORTED 524

struct error *probes_find(const struct probe_request *request, const char *name,
			  const struct probe_targets *targets, probe_list *probes)
{
	static probe_finder *const finders[] = {
		[PROBE_TRACEPOINT] = tracepoints_find, [PROBE_KPROBE] = kprobes_find,
		[PROBE_UPROBE] = uprobes_find,	       [PROBE_USDT] = usdt_find,
		[PROBE_DURATION] = durations_find,     [PROBE_HEAP] = heap_find,
	};
	struct error *error = finders[request->kind](request, name, targets, probes);

	return error ? error_wrap(error, "cannot record '%s'", name) : NULL;
}

void probe_list_deinit(probe_list *probes)
{
	vector_for_each(probe, probes) {
		vector_for_each(place, &probe->places) {
			free(place->target);
			image_release(place->image);
		}
		vector_deinit(&probe->places);
		free(probe->name);
		free(probe->format);
		free(probe->kernel_format);
	}
	vector_deinit(probes);
}

void probe_place_describe(const struct probe_place *place, struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->type = place->perf_type;
	attr->config = place->perf_config;
	attr->config1 = (uintptr_t)place->target;
	attr->config2 = place->file_offset;
}

struct error *probe_refusal(int code, const struct probe *probe, const struct probe_place *place)
{
	if (code == EACCES || code == EPERM)
		return error_new(code, "this user may not set '%s'\nRun dwprof with sudo.",
				 probe->name);
	if (place->image && (code == KERNEL_NOT_SUPPORTED || code == ENOEXEC))
		return error_new(EOPNOTSUPP,
				 "cannot record '%s': the kernel cannot probe the instruction at "
				 "offset 0x%" PRIx64 " of %s",
				 probe->name, place->file_offset, place->image->path);
	if (code == EEXIST)
		return error_new(code, "'%s' is among the events twice", probe->name);
	return error_system(code, "the kernel refused a probe for '%s'", probe->name);
}

struct error *probe_list_add(probe_list *probes, enum probe_kind kind, const char *name,
			     struct probe **probe)
{
	/* The kernel numbers its formats from the bottom, so those made here count from the top. */
	const struct probe empty = { .kind = kind, .type = UINT16_MAX - probes->count };

	if (probes->count == TRIGGER_MAX_COUNT)
		return error_new(E2BIG, "a recording holds at most %d events", TRIGGER_MAX_COUNT);
	TRY_ALLOC(vector_push(probes, empty));
	*probe = &probes->items[probes->count - 1];
	(*probe)->name = strdup(name);
	TRY_ALLOC((*probe)->name);
	return NULL;
}

struct error *probe_source_type(const char *source, uint32_t *type)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", source);
	*type = proc_read_number(path, 0);
	if (*type)
		return NULL;
	return error_new(EOPNOTSUPP,
			 "this kernel has no %ss\n"
			 "They need Linux 4.17 or later, with CONFIG_%cPROBE_EVENTS.",
			 source, toupper(source[0]));
}

/* A pointer looks like any other unsigned word, and is best read in hexadecimal. */
static const char *conversion_of(const struct probe_argument *argument)
{
	if (argument->is_signed)
		return "%lld";
	return argument->size == sizeof(uint64_t) ? "0x%llx" : "%llu";
}

static char *make_format(const struct probe *probe, size_t count)
{
	const struct probe_site *site = &probe->places.items[0].site;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_text(&text, "name: ");
	for (const char *letter = strrchr(probe->name, ':') + 1; *letter; letter++)
		buffer_u8(&text, isalnum((unsigned char)*letter) ? *letter : '_');
	buffer_printf(&text,
		      "\nID: %u\nformat:\n"
		      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		      "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		      "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		      "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		      "\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n",
		      site->type);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, "\tfield:%c64 arg%zu;\toffset:%zu;\tsize:8;\tsigned:%d;\n",
			      site->arguments[i].is_signed ? 's' : 'u', i + 1, 16 + 8 * i,
			      site->arguments[i].is_signed);
	buffer_text(&text, "\nprint fmt: \"(%lx)");
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, " arg%zu=%s", i + 1,
			      site->arguments[i].size ? conversion_of(&site->arguments[i]) : "?");
	buffer_text(&text, "\", REC->__probe_ip");
	for (size_t i = 0; i < count; i++) {
		if (site->arguments[i].size)
			buffer_printf(&text, ", REC->arg%zu", i + 1);
	}
	buffer_u8(&text, '\n');
	return text.failed ? NULL : strdup(buffer_string(&text));
}

struct error *probe_make_format(struct probe *probe, size_t argument_count)
{
	vector_for_each(place, &probe->places) {
		place->site.type = probe->type;
		place->site.fixed_size =
			sizeof(struct probe_common) + (1 + argument_count) * sizeof(uint64_t);
	}
	probe->format = make_format(probe, argument_count);
	if (argument_count)
		probe->kernel_format = make_format(probe, 0);
	TRY_ALLOC(probe->format && (!argument_count || probe->kernel_format));
	return NULL;
}

struct probe_place *probe_find_user_place(const struct probe *probe, const struct image *image,
					  uint64_t address, const struct probe_site *site)
{
	uint64_t file_offset;

	if (!image_offset_of(image, address, &file_offset))
		return NULL;
	vector_for_each(place, &probe->places) {
		if (place->image == image && place->file_offset == file_offset &&
		    !((place->site.roles ^ site->roles) & CALL_RESUMES))
			return place;
	}
	return NULL;
}

struct error *probe_add_user_place(struct probe *probe, struct image *image, uint64_t address,
				   uint64_t semaphore, const struct probe_site *site)
{
	const struct image_segment *segment = image_segment_at(image, address);
	struct probe_place place = { .site = *site };

	if (!segment || !segment->is_code || !image_offset_of(image, address, &place.file_offset))
		return error_new(ENOEXEC, "%s has no code at 0x%" PRIx64, image->path, address);
	if (semaphore && (!image_offset_of(image, semaphore, &place.semaphore_offset) ||
			  place.semaphore_offset > UINT32_MAX))
		return error_new(ENOEXEC, "its semaphore is not in the data of %s", image->path);
	if (probe_find_user_place(probe, image, address, site))
		return NULL;
	TRY(probe_source_type("uprobe", &place.perf_type));
	place.perf_config = place.semaphore_offset << SEMAPHORE_SHIFT;
	/* This names the very file that was read, though it be deleted or in a container. */
	TRY_ALLOC(vector_reserve(&probe->places, probe->places.count + 1) &&
		  asprintf(&place.target, "/proc/self/fd/%d", image->fd) >= 0);
	place.image = image_hold(image);
	probe->places.items[probe->places.count++] = place;
	return NULL;
}
