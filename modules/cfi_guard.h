/*
 * Refuses CFI that would make libdw take all memory. libdw allocates an array as long as the
 * highest register's number, up to 2 GiB, and copies it for each DW_CFA_remember_state.
 */
#pragma once

#include "modules/frame_table.h"

/* Gives the number of the entry that libdw will find for @address. @index may be empty. */
bool cfi_guard_search(const struct section *index, uint64_t address, uint64_t *number);

/* Whether that entry's FDE is harmless. */
bool cfi_guard_allows(struct frame_table *table, const struct section *index, uint64_t number);

/* Whether every FDE is. Without an index, libdw goes through them all. */
bool cfi_guard_allows_all(struct frame_table table);
