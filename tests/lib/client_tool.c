/*
 * A BPF tool that uses only the library's public header:
 *
 *     client_tool [-2cfmu] [-k HISTORY_MS] [-n RUNS] [-s STACK_BYTES] OBJECT HOOK PROGRAM...
 *
 * It attaches one program of hooks.bpf.c, and runs the PROGRAMs in turn. When one has exited or has
 * stopped itself, it prints each snapshot as "PID COMM END OUTERMOST;...;INNERMOST". With -f it
 * follows them. With -2 two threads each do all that with a handle of their own. With -u it prints
 * "use BYTES DESCRIPTORS" at the start, after a fifth of the runs, after all, and at the end.
 *
 * A program that has stopped is killed, or with -c continued. With -m the library is told of its
 * mappings then. A language's frame is printed as "FUNCTION@LANGUAGE@FILE:LINE", and machinery ends
 * in "_[m]".
 */
#include <bpf/libbpf.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/dwprof.h"
#include "tests/lib/hooks.h"

struct job {
	bool follows, tells_use, continues, tells_mappings;
	int runs, history_ms, stack_bytes;
	const char *object, *hook;
	char **programs;
	int program_count;
};

struct client {
	const struct job *job;
	struct dwprof *dw;
	struct bpf_object *object;
	struct bpf_link *link;
	struct ring_buffer *ring;
};

/* A sanitizer has an allocator of its own. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static void print_use(void)
{
	struct mallinfo2 heap = mallinfo2();
	size_t bytes = __sanitizer_get_current_allocated_bytes
			       ? __sanitizer_get_current_allocated_bytes()
			       : heap.uordblks + heap.hblkhd;
	DIR *folder = opendir("/proc/self/fd");
	int descriptors = 0;

	if (!folder)
		err(1, "/proc/self/fd");
	while (readdir(folder))
		descriptors++;
	closedir(folder);
	printf("use %zu %d\n", bytes, descriptors);
}

/* A thread is remembered for a second after its exit, and a call brings the handle up to date. */
static void print_settled_use(struct dwprof *dw)
{
	const struct dwprof_frame *frames;

	usleep(1200 * 1000);
	for (int i = 0; i < 2; i++) {
		usleep(110 * 1000);
		dwprof_name(dw, 0, NULL, 0, NULL, &frames);
	}
	print_use();
}

static void print_frames(const struct dwprof_frame *frame)
{
	if (frame->next) {
		print_frames(frame->next);
		putchar(';');
	}
	if (*frame->function)
		fputs(frame->function, stdout);
	else
		printf("[%s]", basename(frame->module));
	if (frame->kind == DWPROF_FRAME_KERNEL)
		fputs("_[k]", stdout);
	if (frame->flags & DWPROF_FRAME_MACHINERY)
		fputs("_[m]", stdout);
	if (*frame->language)
		printf("@%s@%s:%u", frame->language, frame->file, frame->line);
}

static int print_snapshot(void *dw, void *data, size_t size)
{
	const struct dwprof_sample *sample;

	if (strcmp(data, HOOK_WORDS) != 0)
		errx(1, "the tool's own fields were changed");
	if (dwprof_unwind(dw, data, size, sizeof(struct hook_fields), &sample))
		errx(1, "%s", dwprof_error(dw));
	flockfile(stdout);
	printf("%d %s %s ", sample->pid, sample->comm, dwprof_end_name(sample->end));
	if (sample->frames)
		print_frames(sample->frames);
	putchar('\n');
	funlockfile(stdout);
	return 0;
}

static struct bpf_link *attach(const struct job *job, const struct bpf_program *program)
{
	struct perf_event_attr clock = { PERF_TYPE_SOFTWARE, sizeof(clock), PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = 1000000, .inherit = true };
	const struct bpf_uprobe_opts function = { sizeof(function), .func_name = "hooked" };

	if (strcmp(job->hook, "on_perf_event") == 0)
		return bpf_program__attach_perf_event(
			program,
			(int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
	if (strcmp(job->hook, "on_uprobe") == 0)
		return bpf_program__attach_uprobe_opts(program, -1, job->programs[0], 0, &function);
	return bpf_program__attach(program);
}

static void describe_runtimes(const struct client *client)
{
	int map_fd = bpf_object__find_map_fd_by_name(client->object, "dwprof_runtimes");
	int ring_fd = bpf_object__find_map_fd_by_name(client->object, "events");

	if (map_fd < 0)
		return;
	if (dwprof_describe_runtimes(client->dw, ring_fd) != -EINVAL)
		errx(1, "another map was taken for that of the runtimes");
	if (dwprof_describe_runtimes(client->dw, map_fd))
		errx(1, "%s", dwprof_error(client->dw));
}

static void load(struct client *client)
{
	const struct job *job = client->job;
	struct bpf_object *object = client->object = bpf_object__open(job->object);
	struct hook_settings settings;
	struct bpf_program *program;
	struct stat own;

	if (!object || stat("/proc/self/ns/pid", &own))
		err(1, "cannot open %s", job->object);
	settings = (struct hook_settings){ own.st_dev, own.st_ino, getpid(), SYS_getppid,
					   job->stack_bytes };
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, !strcmp(bpf_program__name(program), job->hook));
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.settings"),
				       &settings, sizeof(settings)) ||
	    bpf_object__load(object))
		err(1, "cannot load %s", job->hook);
	describe_runtimes(client);
	client->ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "events"),
					print_snapshot, client->dw, NULL);
	client->link = attach(job, bpf_object__find_program_by_name(object, job->hook));
	if (!client->ring || !client->link)
		err(1, "cannot attach %s", job->hook);
}

static void tell_mappings(struct dwprof *dw, pid_t pid)
{
	char line[1024], path[512], access[5];
	struct dwprof_mapping mapping = { sizeof(mapping), .path = path };
	FILE *maps;

	snprintf(line, sizeof(line), "/proc/%d/maps", pid);
	maps = fopen(line, "re");
	if (!maps)
		err(1, "%s", line);
	while (fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %511s",
			   &mapping.start, &mapping.end, access, &mapping.file_offset, path) == 5 &&
		    access[2] == 'x' && *path == '/' && dwprof_map(dw, pid, &mapping))
			errx(1, "%s", dwprof_error(dw));
	}
	fclose(maps);
}

static void run_program(struct client *client, char *path)
{
	int status;
	pid_t pid;

	if (posix_spawn(&pid, path, NULL, NULL, (char *[]){ path, NULL }, environ))
		errx(1, "cannot run %s", path);
	while (waitpid(pid, &status, WUNTRACED) == pid) {
		ring_buffer__consume(client->ring);
		if (!WIFSTOPPED(status))
			return;
		if (client->job->tells_mappings)
			tell_mappings(client->dw, pid);
		kill(pid, client->job->continues ? SIGCONT : SIGKILL);
	}
}

static void print_note(void *context, const char *text)
{
	warnx("%s", text);
}

/* Only libdwprof is under test, and libbpf has global state. */
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_ready;

static void *work(void *argument)
{
	const struct job *job = argument;
	const struct dwprof_opts opts = { sizeof(opts), .history_ms = job->history_ms,
					  .note = print_note };
	struct client client = { job, dwprof_new(&opts) };

	if (!client.dw || (job->follows && dwprof_follow(client.dw, getpid())))
		errx(1, "%s", dwprof_error(client.dw));
	pthread_mutex_lock(&loading);
	load(&client);
	pthread_mutex_unlock(&loading);
	pthread_barrier_wait(&all_ready);
	for (int i = 1; i <= job->runs; i++) {
		run_program(&client, job->programs[i % job->program_count]);
		if (job->tells_use && (i == job->runs / 5 || i == job->runs))
			print_settled_use(client.dw);
	}
	pthread_barrier_wait(&all_ready);
	bpf_link__destroy(client.link);
	ring_buffer__consume(client.ring);
	ring_buffer__free(client.ring);
	bpf_object__close(client.object);
	dwprof_free(client.dw);
	return NULL;
}

int main(int argc, char **argv)
{
	struct job job = { .runs = 1 };
	bool has_twin = false;
	pthread_t twin;

	for (int flag; (flag = getopt(argc, argv, "2cfk:mn:s:u")) != -1;) {
		has_twin |= flag == '2';
		job.continues |= flag == 'c';
		job.tells_mappings |= flag == 'm';
		job.follows |= flag == 'f';
		job.tells_use |= flag == 'u';
		job.history_ms = flag == 'k' ? atoi(optarg) : job.history_ms;
		job.runs = flag == 'n' ? atoi(optarg) : job.runs;
		job.stack_bytes = flag == 's' ? atoi(optarg) : job.stack_bytes;
	}
	if (argc - optind < 3)
		errx(2, "an object, a hook and a program are needed");
	job.object = argv[optind];
	job.hook = argv[optind + 1];
	job.programs = argv + optind + 2;
	job.program_count = argc - optind - 2;
	pthread_barrier_init(&all_ready, NULL, 1 + has_twin);
	if (job.tells_use)
		print_use();
	if (has_twin && pthread_create(&twin, NULL, work, &job))
		errx(1, "cannot start a thread");
	work(&job);
	if (has_twin)
		pthread_join(twin, NULL);
	if (job.tells_use)
		print_use();
}
