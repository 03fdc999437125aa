/*
 * Shows one function's samples beside its source lines and its instructions.
 *
 * lookup.h finds the functions of a profile that a name stands for. For each, annotate_function()
 * adds up its samples by line and by instruction (locations.h), and writes the sections of
 * section.h: the hottest lines, the source, and the instructions, which objdump.h disassembles.
 *
 * The result is a document (document.h): lines of text, each with its share of the samples. `dwprof
 * annotate` prints it, and the browser pages through it in colour. A source file or a binary that
 * is missing is no error: a line of the document says so.
 */
#pragma once

#include "annotate/document.h"
#include "annotate/locations.h"
#include "annotate/options.h"

/* Adds nothing if @function, which is no marker, has no samples of @event. */
MUST_CHECK struct error *annotate_function(const struct annotate_options *options,
					   const struct profile *profile,
					   const struct profile_event *event,
					   const struct function *function,
					   struct document *document);
