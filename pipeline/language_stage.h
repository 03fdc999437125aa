/* The stage behind each language's pair of flags, such as --lua-only and --no-lua. */
#pragma once

#include "core/stage.h"

/*
 * Takes the frames that are not chosen out of each stack. With @choice.only, a sample that has none
 * left goes too, and @notes is told if that was every sample.
 */
struct stage *language_stage_new(struct language_choice choice, struct notes *notes);
