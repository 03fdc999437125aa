/* Finds the tracepoints that match a pattern, and reads from their formats what BPF must copy. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "core/number.h"
#include "core/text.h"
#include "core/text_file.h"
#include "sampler/probes/probe.h"
#include "sampler/probes/tracefs.h"
#include "sampler/triggers/suggestions.h"

#define FIELD "\tfield:"

struct search {
	int events;
	const struct probe_request *request;
	probe_list *probes;
	struct suggestions similar;
};

static uint64_t number_after(const char *text, const char *label)
{
	uint64_t number = 0;

	text = strstr(text, label);
	if (text) {
		text += strlen(label);
		number_take_decimal(&text, &number);
	}
	return number;
}

/*
 * Since Linux 6.19, a system call's field "__NAME_val" holds what its argument NAME points to. If
 * that is printed as an array, the next argument is its size.
 */
static void find_pointer(const char *format, const char *field, struct probe_string *string)
{
	const char *name = strstr(field, " __"), *end = strstr(field, "_val;");
	char label[128];

	if (!name || !end || end < name + strlen(" __"))
		return;
	name += strlen(" __");
	snprintf(label, sizeof(label), " %.*s;\toffset:", (int)(end - name), name);
	string->pointer = number_after(format, label);
	snprintf(label, sizeof(label), "__print_dynamic_array(__%.*s_val", (int)(end - name), name);
	if (strstr(format, label))
		string->byte_count = string->pointer + sizeof(uint64_t);
}

/* A field is a line such as "\tfield:__data_loc char[] name;\toffset:8;\tsize:4;\tsigned:0;". */
static void read_layout(const char *format, bool is_system_call, struct probe_site *site)
{
	site->type = number_after(format, "\nID: ");
	for (const char *field = format; (field = strstr(field, FIELD));) {
		uint16_t offset = number_after(field, "\toffset:");
		uint16_t end = offset + number_after(field, "\tsize:");
		struct probe_string string = { .locator = offset };

		field += strlen(FIELD);
		site->fixed_size = MAX(site->fixed_size, end);
		if (text_starts_with(field, "__rel_loc "))
			string.origin = end;
		else if (!text_starts_with(field, "__data_loc "))
			continue;
		if (is_system_call)
			find_pointer(format, field, &string);
		if (site->string_count < PROBE_MAX_STRINGS)
			site->strings[site->string_count++] = string;
	}
}

static struct error *add(void *context, const char *system, const char *name)
{
	struct search *search = context;
	CLEANUP(buffer_deinit) struct buffer title = { 0 };
	struct probe_place place = { .perf_type = PERF_TYPE_TRACEPOINT };
	struct probe *probe;

	buffer_printf(&title, "%s:%s%s", system, name, search->request->terms);
	TRY(probe_list_add(search->probes, PROBE_TRACEPOINT, buffer_string(&title), &probe));
	TRY_ALLOC(!title.failed);
	probe->format = text_file_read_at(search->events, "%s/%s/format", system, name);
	if (!probe->format)
		return error_system(errno, "cannot read events/%s/%s/format in tracefs", system,
				    name);
	read_layout(probe->format, strcmp(system, "syscalls") == 0, &place.site);
	place.perf_config = probe->type = place.site.type;
	probe->is_dynamic =
		strstr(probe->format, " __probe_ip;") || strstr(probe->format, " __probe_ret_ip;");
	TRY_ALLOC(vector_push(&probe->places, place));
	return NULL;
}

static struct error *offer(void *context, const char *system, const char *name)
{
	struct search *search = context;
	char whole[2 * NAME_MAX + 2];

	snprintf(whole, sizeof(whole), "%s:%s", system, name);
	suggestions_offer(&search->similar, whole);
	return NULL;
}

typedef VECTOR(char *) name_list;

static void name_list_deinit(name_list *names)
{
	vector_for_each(name, names)
		free(*name);
	vector_deinit(names);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Gives the folders in @path that match @pattern, in order. */
static struct error *list_folders(int events, const char *path, const char *pattern,
				  name_list *names)
{
	int fd = openat(events, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	OWNED(closedir) DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!folder)
		return error_system(errno, "cannot list events/%s in tracefs", path);
	while ((entry = readdir(folder))) {
		if (entry->d_type != DT_DIR || entry->d_name[0] == '.' ||
		    fnmatch(pattern, entry->d_name, 0))
			continue;
		TRY_ALLOC(vector_push(names, NULL));
		TRY_ALLOC(names->items[names->count - 1] = strdup(entry->d_name));
	}
	vector_sort(names, compare_names);
	return NULL;
}

static struct error *visit_all(int events, const char *system_pattern, const char *name_pattern,
			       tracepoint_visitor *visit, void *context)
{
	CLEANUP(name_list_deinit) name_list systems = { 0 };

	TRY(list_folders(events, ".", system_pattern, &systems));
	vector_for_each(system, &systems) {
		CLEANUP(name_list_deinit) name_list names = { 0 };

		/* These are the tracer's own records, which only look like tracepoints. */
		if (strcmp(*system, "ftrace") == 0)
			continue;
		TRY(list_folders(events, *system, name_pattern, &names));
		vector_for_each(name, &names)
			TRY(visit(context, *system, *name));
	}
	return NULL;
}

struct error *tracepoints_list(tracepoint_visitor *visit, void *context)
{
	OWNED(close) int events = -1;

	TRY(tracefs_open_events(&events));
	return visit_all(events, "*", "*", visit, context);
}

struct error *tracepoints_find(const struct probe_request *request, const char *name,
			       const struct probe_targets *targets, probe_list *probes)
{
	struct search search = { .request = request, .probes = probes };
	char wanted[2 * NAME_MAX + 2];
	size_t count = probes->count;
	OWNED(close) int events = -1;

	TRY(tracefs_open_events(&events));
	search.events = events;
	TRY(visit_all(events, request->group, request->name, add, &search));
	if (probes->count > count)
		return NULL;
	snprintf(wanted, sizeof(wanted), "%s:%s", request->group, request->name);
	search.similar.wanted = wanted;
	TRY(visit_all(events, "*", "*", offer, &search));
	if (strcmp(request->group, "syscalls") == 0 && faccessat(events, "syscalls", F_OK, 0))
		return error_new(ENOENT, "this kernel lacks CONFIG_FTRACE_SYSCALLS\n"
					 "raw_syscalls:sys_enter sees all system calls.");
	return suggestions_explain(&search.similar,
				   error_new(ENOENT, "this kernel has no such tracepoint"),
				   "`dwprof list tracepoint` shows those that it has.");
}
