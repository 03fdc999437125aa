/* The waker stage hangs each sample of a waker on its wait, so that the two are filtered as one. */
#pragma once

#include "core/stage.h"

/* The wakers' trigger and samples go no further. */
struct stage *waker_stage_new(void);
