/* The stage that gives frames their virtual addresses back, for the formats that hold those. */
#pragma once

#include "core/stage.h"

/*
 * Sets each sample's @addresses, unless it has them, for at most @max_depth frames.
 * A frame that is in no mapping of its process has its offset for an address, and one whose
 * code is mapped twice has the lower address.
 */
struct stage *address_stage_new(uint32_t max_depth);
