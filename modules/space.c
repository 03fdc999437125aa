#include "modules/space.h"

#include "core/text.h"

_Static_assert(REGION_BEGINS(struct mapping), "a mapping is a region");

static void hold_image(const void *mapping)
{
	image_hold(((const struct mapping *)mapping)->image);
}

static void release_image(const void *mapping)
{
	image_release(((const struct mapping *)mapping)->image);
}

struct space *space_new(uint64_t *last_tag)
{
	static const struct region_type type = { sizeof(struct mapping), hold_image,
						 release_image };
	struct space *space = malloc(sizeof(*space));

	if (space)
		*space = (struct space){
			.references = 1,
			.tag = ++*last_tag,
			.last_tag = last_tag,
			.mappings.type = &type,
		};
	return space;
}

struct space *space_hold(struct space *space)
{
	space->references++;
	return space;
}

void space_release(struct space *space)
{
	if (!space || --space->references)
		return;
	regions_deinit(&space->mappings);
	free(space);
}

static struct error *unshare_space(struct space **space)
{
	OWNED(space_release) struct space *copy = space_new((*space)->last_tag);

	TRY_ALLOC(copy && regions_copy(&copy->mappings, &(*space)->mappings));
	space_release(*space);
	*space = TAKE(copy);
	return NULL;
}

struct error *space_map(struct space **space, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return NULL;
	if ((*space)->references > 1)
		TRY(unshare_space(space));
	if (space_last_within(*space, mapping->start, mapping->end))
		(*space)->tag = ++*(*space)->last_tag;
	TRY_ALLOC(regions_put(&(*space)->mappings, mapping));
	return NULL;
}

/* Anonymous code goes by the name of the file in which a JIT would list it, as in perf. */
static const struct module *module_of(struct catalog *catalog, const struct event *event)
{
	const char *path = event->mapping.path;
	char jit_map[32];

	if (event->mapping.kind == FRAME_JIT && strcmp(path, MODULE_SIGPAGE) != 0) {
		snprintf(jit_map, sizeof(jit_map), "/tmp/perf-%u.map", event->pid);
		path = jit_map;
	} else {
		path = catalog_weak_text(catalog, path, text_path_length(path));
	}
	if (!path)
		return NULL;
	/* No process's space holds the kernel's modules, so nothing would mark them. */
	return event->mapping.kind == FRAME_KERNEL
		       ? catalog_module(catalog, path, &event->mapping.build_id)
		       : catalog_weak_module(catalog, path, &event->mapping.build_id);
}

static bool has_had_others(const struct space *space, const struct mapping_event *mapping)
{
	const struct mapping *old = space_last_within(space, mapping->start, mapping->end);

	return old && old->kind == FRAME_USER &&
	       (old->module != mapping->module || old->has_had_others);
}

struct error *space_map_event(struct space **space, struct catalog *catalog, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;

	if (!mapping->module)
		mapping->module = module_of(catalog, event);
	TRY_ALLOC(mapping->module);
	if (!space)
		return NULL;
	return space_map(space,
			 &(struct mapping){ .start = mapping->start,
					    .end = mapping->end,
					    .file_offset = mapping->file_offset,
					    .member_offset = mapping->member_offset,
					    .inode = mapping->identity.inode,
					    .kind = mapping->kind,
					    .has_had_others = has_had_others(*space, mapping),
					    .module = mapping->module,
					    .image = mapping->image });
}
