#include "sampler/targets/proc_maps.h"

#include <sys/sysmacros.h>

#include "core/text_file.h"
#include "formats/perf_record.h"

/* A line is "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". */
static bool parse_line(char *text, struct proc_maps_line *line)
{
	struct mapping_event *mapping = &line->mapping;
	uint32_t major;

	*mapping = (struct mapping_event){ .start = strtoull(text, &text, 16) };
	if (*text != '-')
		return false;
	mapping->end = strtoull(text + 1, &text, 16);
	if (strnlen(text, sizeof(" r-xp")) < sizeof(" r-xp"))
		return false;
	line->is_code = text[3] == 'x';
	mapping->file_offset = strtoull(text + strlen(" r-xp"), &text, 16);
	major = strtoul(text, &text, 16);
	if (*text != ':')
		return false;
	mapping->identity.device = makedev(major, strtoul(text + 1, &text, 16));
	mapping->identity.inode = strtoull(text, &text, 10);
	text += strspn(text, " ");
	mapping->path = text[0] ? text : "//anon";
	mapping->kind = perf_mapping_kind(mapping->path);
	return true;
}

struct error *proc_maps_read(struct proc_maps *maps, uint32_t tid)
{
	*maps = (struct proc_maps){ .tid = tid, .text = text_file_read("/proc/%u/maps", tid) };
	for (char *rest = maps->text; rest && *rest;) {
		struct proc_maps_line line;

		if (parse_line(strsep(&rest, "\n"), &line))
			TRY_ALLOC(vector_push(&maps->lines, line));
	}
	return NULL;
}

void proc_maps_deinit(struct proc_maps *maps)
{
	vector_deinit(&maps->lines);
	free(TAKE(maps->text));
}
