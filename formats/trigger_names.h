/*
 * No file format stores a trigger's kind, and text does not store its unit. The readers infer them
 * from the name here, so that no other code has to compare names.
 */
#pragma once

#include "core/trigger.h"

/* @name may be NULL. @perf_type is that of perf_event_attr. */
enum trigger_kind trigger_kind_by_name(const char *name, uint32_t perf_type);

enum trigger_unit trigger_unit_by_name(const char *name);
