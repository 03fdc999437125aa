/* Says what a recording lost, for the outputs that have no place for it. */
#pragma once

#include "core/stage.h"

/* A stage that adds its notes when it is finished, if anything was lost. */
struct stage *loss_stage_new(struct notes *notes);
