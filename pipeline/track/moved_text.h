/*
 * Servers copy their code to huge pages and put the copy where the file was mapped. The kernel then
 * shows anonymous memory, but the file's CFI and symbols still describe it.
 */
#pragma once

#include "modules/store.h"
#include "sampler/targets/proc_maps.h"

/*
 * If the mapping at @index holds the code of a file that is mapped beside it, makes it a mapping of
 * that file, with a reference to its image.
 */
void moved_text_identify(struct store *store, uint32_t pid, struct proc_maps *maps, size_t index);
