/* Keeps the BPF programs' list of where each process has generated code. */
#pragma once

#include "bpf/generated.h"
#include "core/base.h"

/* Makes @regions cover @added too, and as little else as it can. Returns whether they changed. */
bool generated_regions_add(struct generated_regions *regions, struct generated_region added);
