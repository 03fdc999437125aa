// SPDX-License-Identifier: MIT
/* Prints the whole stack of each openat() in this PID namespace, until Ctrl-C. */
#include <bpf/libbpf.h>
#include <ctype.h>
#include <dwprof/dwprof.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "opens.h"

/* A name comes from the traced program, and must not command the terminal. */
static void print(const char *before, const char *name)
{
	fputs(before, stdout);
	for (; *name; name++)
		putchar(iscntrl((unsigned char)*name) ? '?' : *name);
}

static int on_event(void *dw, void *data, size_t size)
{
	const struct open_event *event = data;
	const struct dwprof_sample *sample;
	static __u64 lost;

	if (dwprof_unwind(dw, data, size, sizeof(*event), &sample) < 0)
		errx(1, "%s", dwprof_error(dw));
	if (event->lost > lost)
		warnx("%llu events have been lost", lost = event->lost);
	printf("%d", sample->pid);
	print(" ", sample->comm);
	print(" opens ", event->path);
	for (const struct dwprof_frame *frame = sample->frames; frame; frame = frame->next) {
		if (frame->flags & DWPROF_FRAME_MACHINERY)
			continue;
		print("\n\t", *frame->function ? frame->function : "?");
		print(" in ", frame->module);
		if (frame->line) {
			print(" at ", frame->file);
			printf(":%u", frame->line);
		}
	}
	printf("\n\t(%s)\n\n", dwprof_end_name(sample->end));
	return fflush(stdout);
}

static struct bpf_object *load(void)
{
	struct bpf_object *object = bpf_object__open("opens.bpf.o");
	struct open_settings settings;
	struct stat own;

	if (!object || stat("/proc/self/ns/pid", &own))
		return NULL;
	settings = (struct open_settings){ own.st_dev, own.st_ino, getpid() };
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.settings"),
				       &settings, sizeof(settings)))
		return NULL;
	return bpf_object__load(object) ? NULL : object;
}

int main(void)
{
	struct dwprof *dw = dwprof_new(NULL);
	struct bpf_object *object = load();
	struct bpf_program *program;
	struct ring_buffer *ring;

	if (!dw || !object)
		err(1, "cannot start");
	if (dwprof_describe_runtimes(
		    dw, bpf_object__find_map_fd_by_name(object, "dwprof_runtimes")) < 0 ||
	    dwprof_follow(dw, DWPROF_ALL_PROCESSES) < 0)
		errx(1, "%s", dwprof_error(dw));
	ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "events"), on_event, dw,
				NULL);
	bpf_object__for_each_program(program, object) {
		if (!ring || !bpf_program__attach(program))
			err(1, "cannot attach");
	}
	warnx("tracing");
	while (ring_buffer__poll(ring, -1) >= 0 || errno == EINTR)
		continue;
	err(1, "cannot go on");
}
