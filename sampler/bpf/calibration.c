#include "sampler/bpf/calibration.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "sampler/bpf/calibration_state.h"
#include "sampler/targets/proc.h"

#define STACK_BYTES (256 * KIB)
#define SLEEP_CHECK_US 200
#define MAX_SLEEP_CHECKS 50000

/* The new task runs on its parent's thread-local variables, while the parent sleeps. */
#define IN_PARENTS_PLACE (CLONE_VM | CLONE_FILES | CLONE_VFORK)

struct error *calibration_require(struct calibration *calibration, const char *path, size_t offset)
{
	if (offset == STRUCT_NO_OFFSET)
		return error_new(ENOTSUP, "cannot find %s", path);
	kernel_layout_add(calibration->layout, path, offset);
	return NULL;
}

static struct error *identify(struct calibration *calibration, struct own_thread *thread)
{
	if (!own_structs_read(&calibration->own, 0, NULL, 0))
		return error_system(errno, "cannot run the BPF program");
	thread->tid = gettid();
	thread->machine_tid = calibration->own.latest.id;
	thread->task.address = calibration->own.latest.task;
	return NULL;
}

/* A child may run before its parent has begun to wait for it. */
static void await_sleep(const struct own_thread *thread)
{
	for (int i = 0; i < MAX_SLEEP_CHECKS && proc_thread_status(thread->tid).state == 'R'; i++)
		usleep(SLEEP_CHECK_US);
}

static struct error *find_all(struct calibration *calibration)
{
	TRY(identify(calibration, &calibration->self));
	await_sleep(&calibration->caller);
	await_sleep(&calibration->leader);
	TRY(calibration_find_task(calibration));
	TRY(calibration_find_ids(calibration));
	TRY(calibration_find_memory(calibration));
	if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_get_current_cgroup_id,
				    NULL) > 0)
		kernel_layout_add(calibration->layout, "dwprof_calibrated.has_cgroups", 0);
	return NULL;
}

/* Returns when @function has. */
static struct error *run_in_clone(int (*function)(void *), struct calibration *calibration,
				  int flags)
{
	OWNED(free) char *stack = malloc(STACK_BYTES);
	int id, status = 0;

	TRY_ALLOC(stack);
	id = clone(function, stack + STACK_BYTES, IN_PARENTS_PLACE | flags, calibration);
	if (id < 0)
		return error_system(errno, "cannot start a thread");
	if (!(flags & CLONE_THREAD) && (waitpid(id, &status, __WCLONE) < 0 || status))
		return error_new(ECANCELED, "lost the process that looks for its fields");
	return TAKE(calibration->error);
}

static int run_second_thread(void *argument)
{
	struct calibration *calibration = argument;

	calibration->error = find_all(calibration);
	return 0;
}

static int run_leader(void *argument)
{
	struct calibration *calibration = argument;

	calibration->error = identify(calibration, &calibration->leader)
				     ?: run_in_clone(run_second_thread, calibration,
						     CLONE_THREAD | CLONE_SIGHAND);
	return 0;
}

static struct error *run_caller(struct calibration *calibration)
{
	OWNED(error_free) struct error *error = NULL;
	sigset_t all, old;

	TRY(own_structs_open(&calibration->own));
	TRY(identify(calibration, &calibration->caller));
	/* The clones inherit this, so none of dwprof's handlers runs in them. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = run_in_clone(run_leader, calibration, 0);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return error ? error_new(ENOTSUP, "dwprof %s", error->message) : NULL;
}

struct error *calibration_run(struct kernel_layout *result)
{
	OWNED(free) struct calibration *calibration = calloc(1, sizeof(*calibration));
	struct kernel_layout layout = { 0 };
	struct error *error;

	TRY_ALLOC(calibration);
	calibration->layout = &layout;
	error = run_caller(calibration);
	own_structs_close(&calibration->own);
	if (!error)
		*result = layout;
	return error;
}
