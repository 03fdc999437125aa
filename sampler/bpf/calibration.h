/*
 * Finds the fields that the BPF programs read, in a kernel that has no BTF.
 *
 * The caller starts a process that shares its memory, and that starts a second thread. This gives
 * itself a name, signal handlers and other marks, while the first two sleep. It then copies the
 * kernel's structs for all three (own_structs.h), and looks for the marks and for what the three
 * share. An offset is taken only if it alone fits. All of this takes a few milliseconds.
 */
#pragma once

#include "sampler/bpf/kernel_layout.h"

/*
 * Fails with ENOTSUP if it does not find a field that the programs cannot do without. Any other
 * code is the kernel's answer to its own BPF program.
 */
MUST_CHECK struct error *calibration_run(struct kernel_layout *layout);
