/*
 * Names for the kernel's addresses in the fields of tracepoints. They come from the list that was
 * given, or else from the running kernel's, if the events that pass show it to be the sampled one.
 */
#pragma once

#include "core/stage.h"
#include "formats/tracepoint.h"

/* @kallsyms_path may be NULL. */
struct stage *field_names_stage_new(const char *kallsyms_path, struct notes *notes);
struct kernel_names *field_names_of(struct stage *stage);
