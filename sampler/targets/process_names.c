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

static struct error *add_program(const id_list *all, const char *name, id_list *pids)
{
	bool has_one = false;

	vector_for_each(pid, all) {
		if (*pid == (uint32_t)getpid() || !is_program(*pid, name) || !proc_is_alive(*pid))
			continue;
		has_one = true;
		TRY_ALLOC(id_list_has(pids, *pid) || vector_push(pids, *pid));
	}
	if (!has_one)
		return error_new(ESRCH, "no process has the name %s: find it with pgrep or ps",
				 name);
	return NULL;
}

struct error *process_names_find(const struct process_names *names, id_list *pids)
{
	CLEANUP(vector_deinit) id_list all = { 0 };

	if (names->programs.count)
		TRY(proc_list_processes(&all));
	vector_for_each(name, &names->programs)
		TRY(add_program(&all, *name, pids));
	return NULL;
}

void process_names_deinit(struct process_names *names)
{
	vector_for_each(name, &names->programs)
		free(*name);
	vector_deinit(&names->programs);
}
