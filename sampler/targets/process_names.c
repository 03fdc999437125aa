#include "sampler/targets/process_names.h"

#include <errno.h>

#include "core/text.h"
#include "core/text_file.h"
#include "sampler/targets/proc.h"

/* The kernel keeps only 15 bytes of a name, so a longer one is found in the command line. */
static bool is_program(uint32_t pid, const char *name)
{
	OWNED(free) char *comm = text_file_read("/proc/%u/comm", pid);
	OWNED(free) char *word = NULL;

	if (comm && text_starts_with(comm, name) && strcmp(comm + strlen(name), "\n") == 0)
		return true;
	word = text_file_read("/proc/%u/cmdline", pid);
	return word && (strcmp(word, name) == 0 || strcmp(text_basename(word), name) == 0);
}

/* Zygote writes the process's name, PACKAGE or PACKAGE:ANY, over its command line. */
static bool is_of_app(uint32_t pid, const char *package)
{
	OWNED(free) char *word = text_file_read("/proc/%u/cmdline", pid);

	return word && strcspn(word, ":") == strlen(package) && text_starts_with(word, package);
}

static struct error *add_matches(const id_list *all, bool (*matches)(uint32_t, const char *),
				 const char *name, const char *advice, id_list *pids)
{
	bool has_one = false;

	vector_for_each(pid, all) {
		if (*pid == (uint32_t)getpid() || !matches(*pid, name) || !proc_is_alive(*pid))
			continue;
		has_one = true;
		TRY_ALLOC(id_list_has(pids, *pid) || vector_push(pids, *pid));
	}
	return has_one ? NULL : error_new(ESRCH, "no process has the name %s: %s", name, advice);
}

struct error *process_names_find(const struct process_names *names, id_list *pids)
{
	CLEANUP(vector_deinit) id_list all = { 0 };

	if (process_names_are_given(names))
		TRY(proc_list_processes(&all));
	vector_for_each(name, &names->programs)
		TRY(add_matches(&all, is_program, *name, "find it with pgrep or ps", pids));
	return names->app ? add_matches(&all, is_of_app, names->app, "start the app first", pids)
			  : NULL;
}

void process_names_deinit(struct process_names *names)
{
	vector_for_each(name, &names->programs)
		free(*name);
	vector_deinit(&names->programs);
}
