/* The length stage gives each sample of a wait or a call its struct length (core/length.h). */
#pragma once

#include "core/stage.h"
#include "pipeline/replay/wait_pieces.h"

/*
 * With @is_strict it fails at a wait whose whole length cannot be known, and it tells @notes if the
 * file seems to lack some lengths. Otherwise such waits have the lengths that the file gives.
 */
struct stage *length_stage_new(struct wait_pieces *pieces, bool is_strict, struct notes *notes);
