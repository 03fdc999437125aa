/*
 * Gives a Java frame the names and lines that it had before R8 or ProGuard changed them.
 *
 * Several methods may have one short name, and only a line tells them apart. Without one, the
 * frame is named for all that it may be: "a or b".
 */
#pragma once

#include "core/catalog.h"
#include "symbols/proguard.h"

/* Sets the symbol and the lines of @frame, which may be a copy, if @proguard has its class. */
MUST_CHECK struct error *retrace_frame(const struct proguard *proguard, struct catalog *catalog,
				       struct frame *frame, bool *is_mapped);
