/*
 * Before Linux 5.15 a BPF program cannot tell which of its probes was hit. So each probe gets a
 * stub of its own, which leaves the site's number in a map of its CPU and jumps to the one program.
 * Such a kernel lets no other probe's program run on that CPU in between.
 */
#pragma once

#include <bpf/libbpf.h>

/*
 * Puts a stub for @site on the perf @event, which then owns it. It takes the place of @program, one
 * of the stubs that WRITER_PROGRAM defines in @object. Fails with errno set.
 */
bool site_stub_attach(struct bpf_object *object, const struct bpf_program *program, uint32_t site,
		      int event);
