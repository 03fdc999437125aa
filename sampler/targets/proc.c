#include "sampler/targets/proc.h"

#include <errno.h>
#include <time.h>

#include "core/text_file.h"
#include "sampler/targets/cpus.h"
#include "sampler/targets/proc_maps.h"

/* From the kernel's include/linux/sched.h. */
#define PF_EXITING 0x4

/* Fields of /proc/PID/stat. */
#define STAT_FLAGS 9
#define STAT_CUTIME 16
#define STAT_CSTIME 17

#define ONLINE_CPUS "/sys/devices/system/cpu/online"

int64_t proc_read_number(const char *path, int64_t fallback)
{
	OWNED(free) char *text = text_file_read("%s", path);

	return text ? strtoll(text, NULL, 10) : fallback;
}

bool proc_clock_is_shifted(void)
{
	OWNED(free) char *offsets = text_file_read("/proc/self/timens_offsets");
	char *rest = offsets ? strstr(offsets, "monotonic") : NULL;

	/* Seconds and nanoseconds follow. */
	return rest && (strtoll(rest + strlen("monotonic"), &rest, 10) || strtoll(rest, NULL, 10));
}

/* The kernel escapes a newline in the thread's name, so no name can pass for a field. */
static const char *status_field(const char *status, const char *label)
{
	const char *line = status ? strstr(status, label) : NULL;

	return line ? line + strlen(label) : "";
}

struct thread_status proc_thread_status(uint32_t tid)
{
	OWNED(free) char *status = text_file_read("/proc/%u/status", tid);

	return (struct thread_status){
		.state = *(status ? status_field(status, "\nState:\t") : "X"),
		.pid = strtoul(status_field(status, "\nTgid:\t"), NULL, 10),
		.parent_pid = strtoul(status_field(status, "\nPPid:\t"), NULL, 10),
		.thread_count = strtoul(status_field(status, "\nThreads:\t"), NULL, 10),
		.tracer = strtoul(status_field(status, "\nTracerPid:\t"), NULL, 10),
	};
}

bool proc_thread_is_alive(uint32_t tid)
{
	return !strchr("ZX", proc_thread_status(tid).state);
}

/* The number after @count more spaces in @text, which may be NULL; or 0. */
static uint64_t number_after(const char *text, int count)
{
	for (; text && count; count--)
		text = strchr(text + 1, ' ');
	return text ? strtoull(text, NULL, 10) : 0;
}

/* Fields count from 1, as in proc(5). The second is a name, which may hold any character. */
static uint64_t stat_field(const char *stat, int field)
{
	return number_after(strrchr(stat, ')'), field - 2);
}

bool proc_thread_runs_on(uint32_t tid)
{
	OWNED(free) char *stat = text_file_read("/proc/%u/stat", tid);

	return stat && !(stat_field(stat, STAT_FLAGS) & PF_EXITING);
}

uint64_t proc_tick_ns(void)
{
	return NS_PER_S / sysconf(_SC_CLK_TCK);
}

bool proc_read_cpu_ns(uint32_t pid, uint64_t *cpu_ns)
{
	OWNED(free) char *stat = text_file_read("/proc/%u/stat", pid);
	struct timespec own;
	clockid_t clock;

	if (!stat || clock_getcpuclockid((pid_t)pid, &clock) || clock_gettime(clock, &own))
		return false;
	*cpu_ns = own.tv_sec * NS_PER_S + own.tv_nsec +
		  (stat_field(stat, STAT_CUTIME) + stat_field(stat, STAT_CSTIME)) * proc_tick_ns();
	return true;
}

/* The first line is "cpu", two spaces, and the sums for all CPUs, of which this is the eighth. */
uint64_t proc_steal_ns(void)
{
	OWNED(free) char *stat = text_file_read("/proc/stat");

	return number_after(stat, 9) * proc_tick_ns();
}

uint64_t proc_steal_since(uint64_t before_ns)
{
	uint64_t now_ns = proc_steal_ns();

	return now_ns ? excess(now_ns, before_ns) + proc_tick_ns() : 0;
}

/* A main thread that has exited stays a zombie, and is counted, while the others run on. */
bool proc_is_alive(uint32_t pid)
{
	const struct thread_status status = proc_thread_status(pid);

	return !strchr("ZX", status.state) || status.thread_count > 1;
}

static struct error *list_ids(DIR *folder, id_list *ids)
{
	const struct dirent *entry;

	while ((entry = readdir(folder))) {
		uint32_t id = strtoul(entry->d_name, NULL, 10);

		TRY_ALLOC(!id || vector_push(ids, id));
	}
	return NULL;
}

struct error *proc_list_processes(id_list *pids)
{
	OWNED(closedir) DIR *folder = opendir("/proc");

	return folder ? list_ids(folder, pids) : error_system(errno, "cannot list /proc");
}

struct error *proc_list_threads(uint32_t pid, id_list *tids)
{
	OWNED(closedir) DIR *folder = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	folder = opendir(path);
	if (folder)
		return list_ids(folder, tids);
	return errno == ENOENT || errno == ESRCH ? NULL
						 : error_system(errno, "cannot list %s", path);
}

bool proc_lists_children(void)
{
	return access("/proc/thread-self/children", F_OK) == 0;
}

struct error *proc_list_children(uint32_t tid, id_list *pids)
{
	OWNED(free) char *text = text_file_read("/proc/%u/task/%u/children", tid, tid);
	uint32_t pid;

	for (char *rest = text; rest && (pid = strtoul(rest, &rest, 10));)
		TRY_ALLOC(vector_push(pids, pid));
	return NULL;
}

struct error *proc_list_online_cpus(id_list *cpus)
{
	OWNED(free) char *text = text_file_read(ONLINE_CPUS);

	if (!text)
		return error_system(errno, "cannot read " ONLINE_CPUS);
	text[strcspn(text, "\n")] = '\0';
	return cpus_parse(text, cpus);
}

/* Sets @has_maps unless the thread has exited, and so shows none. */
static struct error *describe_mappings(struct event event, struct batch *batch, bool *has_maps)
{
	CLEANUP(proc_maps_deinit) struct proc_maps maps = { 0 };

	TRY(proc_maps_read(&maps, event.tid));
	*has_maps = maps.lines.count;
	event.type = EVENT_MAPPING;
	vector_for_each(line, &maps.lines) {
		event.mapping = line->mapping;
		if (line->is_code)
			TRY(batch_add(batch, &event));
	}
	return NULL;
}

static struct error *describe_thread(struct event event, struct batch *batch)
{
	OWNED(free) char *comm = text_file_read("/proc/%u/comm", event.tid);

	if (!comm)
		return NULL;
	comm[strlen(comm) - 1] = '\0'; /* the newline */
	event.type = EVENT_COMM;
	event.comm = comm;
	return batch_add(batch, &event);
}

struct error *proc_describe(uint32_t pid, uint64_t time_ns, struct batch *batch)
{
	CLEANUP(vector_deinit) id_list tids = { 0 };
	bool has_maps = false;

	TRY(proc_list_threads(pid, &tids));
	vector_for_each(tid, &tids) {
		const struct event event = { .pid = pid, .tid = *tid, .time_ns = time_ns };

		TRY(describe_thread(event, batch));
		if (!has_maps)
			TRY(describe_mappings(event, batch, &has_maps));
	}
	return NULL;
}
