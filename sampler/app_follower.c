#include "sampler/app_follower.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "sampler/targets/proc.h"

#define MAX_ATTACH_TRIES 8

/* Searches are quick while the app's start is awaited, and no zygote will tell of it. */
#define SEARCH_INTERVAL_NS (50 * NS_PER_MS)
#define QUICK_SEARCH_INTERVAL_NS (2 * NS_PER_MS)

static struct error *note_target(struct app_follower *follower, uint32_t pid)
{
	if (app_name_of(pid, follower->filter.package) == APP_NAME_OTHER)
		return NULL;
	TRY_ALLOC(vector_push(&follower->running, pid));
	follower->has_started = true;
	return NULL;
}

struct error *app_follower_init(struct app_follower *follower)
{
	const struct sampler_options *options = follower->attachment->options;

	if (!options->names.app)
		return NULL;
	follower->search = (struct app_search){ options->names.app, options->notes };
	follower->filter.package = options->names.app;
	follower->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (follower->timer_fd < 0)
		return error_system(errno, "cannot make a timer");
	vector_for_each(pid, &follower->attachment->targets.pids) {
		TRY(app_filter_add(&follower->filter, *pid, 0, APP_ROLE_TARGET));
		TRY(note_target(follower, *pid));
	}
	return NULL;
}

void app_follower_deinit(struct app_follower *follower)
{
	close_cleanup(&follower->timer_fd);
	app_search_deinit(&follower->search);
	app_filter_deinit(&follower->filter);
	vector_deinit(&follower->running);
}

/* Such a process has its events already, and the record of its fork is on the way. */
static void drop_heirs(const struct app_follower *follower, id_list *pids)
{
	size_t kept = 0;

	vector_for_each(pid, pids) {
		enum app_role parent =
			app_filter_role(&follower->filter, proc_thread_status(*pid).parent_pid);

		if (parent == APP_ROLE_NONE || parent == APP_ROLE_UNREACHABLE)
			pids->items[kept++] = *pid;
	}
	pids->count = kept;
}

/* A zygote's descendants are left out, since most of them are other apps. */
static struct error *list_newcomers(struct app_follower *follower, struct targets *newcomers)
{
	CLEANUP(app_finds_deinit) struct app_finds finds = { 0 };
	bool inherits = follower->attachment->options->inherit;

	TRY(app_search_run(&follower->search, &follower->filter.roles, &finds));
	if (!inherits)
		return targets_list(newcomers, &(struct sampler_options){ .pids = finds.own },
				    NULL);
	drop_heirs(follower, &finds.own);
	drop_heirs(follower, &finds.pending);
	follower->follows_zygote |= finds.pending.count && geteuid() == 0;
	TRY(targets_list(newcomers, &(struct sampler_options){ .pids = finds.own, .inherit = true },
			 NULL));
	return targets_list(newcomers, &(struct sampler_options){ .pids = finds.pending }, NULL);
}

/* A process that cannot be sampled is no reason to end the recording of the others. */
static struct error *open_newcomers(struct app_follower *follower, const struct targets *newcomers)
{
	map_for_each(thread, &newcomers->threads) {
		OWNED(error_free) struct error *error = NULL;
		uint32_t pid = thread->number;

		if (app_filter_role(&follower->filter, pid))
			continue;
		error = attachment_add_thread(follower->attachment, follower->backend, pid,
					      thread->key);
		if (!error)
			continue;
		notes_add(follower->search.notes, "process %u is left out: %s", pid,
			  error->message);
		TRY(app_filter_add(&follower->filter, pid, 0, APP_ROLE_UNREACHABLE));
	}
	return NULL;
}

/*
 * A thread that starts while the events are being opened may or may not have inherited them. So
 * they are closed and opened again, until none does.
 */
static struct error *attach_until_settled(struct app_follower *follower, struct targets *newcomers)
{
	CLEANUP(vector_deinit) attachment_mark mark = { 0 };

	TRY(attachment_set_mark(follower->attachment, follower->backend, &mark));
	for (unsigned tries = 1;; tries++) {
		CLEANUP(targets_deinit) struct targets later = { 0 };

		TRY(open_newcomers(follower, newcomers));
		if (tries == MAX_ATTACH_TRIES) {
			notes_add(follower->search.notes,
				  "threads kept starting while dwprof attached, and a few may be "
				  "missed");
			return NULL;
		}
		TRY(list_newcomers(follower, &later));
		if (targets_include(newcomers, &later))
			return NULL;
		attachment_return_to_mark(&mark);
		targets_deinit(newcomers);
		*newcomers = later;
		later = (struct targets){ 0 };
	}
}

static struct error *search(struct app_follower *follower)
{
	CLEANUP(targets_deinit) struct targets newcomers = { 0 };

	TRY(list_newcomers(follower, &newcomers));
	if (newcomers.pids.count)
		TRY(attach_until_settled(follower, &newcomers));
	vector_for_each(pid, &newcomers.pids) {
		if (!app_filter_role(&follower->filter, *pid))
			TRY(app_filter_add(&follower->filter, *pid,
					   proc_thread_status(*pid).parent_pid,
					   APP_ROLE_CANDIDATE));
	}
	follower->unsampled->counts_bystanders = follower->follows_zygote;
	return NULL;
}

static struct error *set_timer(const struct app_follower *follower)
{
	bool is_quick = !follower->has_started && !follower->follows_zygote;
	const struct itimerspec when = { .it_value.tv_nsec = is_quick ? QUICK_SEARCH_INTERVAL_NS
								      : SEARCH_INTERVAL_NS };

	if (timerfd_settime(follower->timer_fd, 0, &when, NULL))
		return error_system(errno, "cannot set a timer");
	return NULL;
}

struct error *app_follower_start(struct app_follower *follower)
{
	if (!follower->filter.package)
		return NULL;
	TRY(search(follower));
	return set_timer(follower);
}

static struct error *act_on_role(struct app_follower *follower, uint32_t pid)
{
	if (app_filter_role(&follower->filter, pid) == APP_ROLE_TARGET) {
		TRY(unsampled_add(follower->unsampled, follower->attachment->options, pid));
		return note_target(follower, pid);
	}
	if (follower->backend->bpf)
		bpf_sampler_dismiss(follower->backend->bpf, pid);
	return NULL;
}

static struct error *forget_ended(struct app_follower *follower)
{
	size_t kept = 0;

	vector_for_each(pid, &follower->running) {
		if (proc_is_alive(*pid))
			follower->running.items[kept++] = *pid;
	}
	follower->running.count = kept;
	return app_filter_forget_ended(&follower->filter);
}

struct error *app_follower_follow(struct app_follower *follower, struct batch *batch,
				  uint64_t now_ns)
{
	CLEANUP(vector_deinit) id_list decided = { 0 };
	uint64_t expiries;
	bool is_due;

	if (!follower->filter.package)
		return NULL;
	is_due = read(follower->timer_fd, &expiries, sizeof(expiries)) > 0;
	TRY(app_filter_apply(&follower->filter, batch));
	if (is_due)
		TRY(search(follower));
	TRY(app_filter_decide(&follower->filter, is_due, batch, now_ns, &decided));
	vector_for_each(pid, &decided)
		TRY(act_on_role(follower, *pid));
	if (!is_due)
		return NULL;
	TRY(forget_ended(follower));
	return set_timer(follower);
}
