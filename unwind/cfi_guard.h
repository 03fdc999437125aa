/*
 * Keeps from libdw the CFI that would take all memory. It makes an array as long as the highest
 * register's number, up to 2 GiB, and a copy of that for each DW_CFA_remember_state.
 */
#pragma once

#include "modules/section.h"

/* Whether @index is an .eh_frame_hdr for @table, in the one form that linkers write. */
bool cfi_guard_knows_index(const struct section *index, const struct section *table);

/* Whether the entry that libdw will find for @address in such an index is harmless. */
bool cfi_guard_allows(const struct section *index, const struct section *table, uint64_t address);

/* The first address of that entry, which is its function's; or 0. @index may be empty. */
uint64_t cfi_guard_entry_start(const struct section *index, uint64_t address);

/* Without an index libdw goes through all entries, so this does too. */
bool cfi_guard_allows_all(const struct section *table, bool is_eh_frame);
