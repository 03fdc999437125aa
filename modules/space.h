/*
 * A space is a process's executable mappings at one moment.
 *
 * It is counted by reference and copied on write, so a child shares its parent's until either maps
 * something, and a holder never sees it change.
 */
#pragma once

#include "core/catalog.h"
#include "core/event.h"
#include "core/regions.h"
#include "modules/image.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t member_offset; /* as in a mapping event */
	uint64_t inode;		/* 0 if not known */
	enum frame_kind kind;
	bool has_had_others; /* another file has been at its addresses */
	const struct module *module;
	struct image *image; /* held by the space; NULL if the file is not open */
};

struct space {
	unsigned references;
	/* While this stays the same, so does every mapping in the space. Caches are keyed by it. */
	uint64_t tag;
	uint64_t *last_tag;
	struct regions mappings;
};

/* Spaces that meet in one cache must share the counter @last_tag. Returns NULL without memory. */
struct space *space_new(uint64_t *last_tag);
struct space *space_hold(struct space *space);
void space_release(struct space *space);
DEFINE_OWNED(struct space, space_release)

/* Adds @mapping in place of what it overlaps. This may replace *@space with a copy. */
MUST_CHECK struct error *space_map(struct space **space, const struct mapping *mapping);

/* Gives an EVENT_MAPPING its module if it has none, and does that for it unless @space is NULL. */
MUST_CHECK struct error *space_map_event(struct space **space, struct catalog *catalog,
					 struct event *event);

/* The mapping that holds @address, or NULL. */
static inline const struct mapping *space_find(const struct space *space, uint64_t address)
{
	return regions_find(&space->mappings, address);
}

/* The highest mapping that overlaps the addresses from @start up to @end, or NULL. */
static inline const struct mapping *space_last_within(const struct space *space, uint64_t start,
						      uint64_t end)
{
	return regions_last_within(&space->mappings, start, end);
}

static inline size_t space_mapping_count(const struct space *space)
{
	return space->mappings.total;
}

#define space_for_each(item, space) regions_for_each(struct mapping, item, &(space)->mappings)

/* What a frame at @address has as its offset. */
static inline uint64_t mapping_frame_offset(const struct mapping *mapping, uint64_t address)
{
	return mapping->kind == FRAME_USER ? address - mapping->start + mapping->file_offset
					   : address;
}
