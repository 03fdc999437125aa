/* `dwprof top`: one thread runs a live pipeline, and the main one shows its latest samples. */
#include <bpf/libbpf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "cli/browser/browser.h"
#include "cli/sampling.h"
#include "cli/stop.h"
#include "cli/top/table.h"
#include "pipeline/live/live.h"

#define LOOK_INTERVAL_MS 25

struct top {
	struct top_request request;
	struct buffer title;
	struct child child;
	struct sampler *sampler;
	int stop_fd;

	/* These belong to the pipeline's thread while it runs. */
	struct catalog catalog;
	struct stage *filter, *recent;
	atomic_bool has_ended;

	struct browser_feed feed;
	struct recent_view view;
	bool has_shown_end;
};

static void *run_pipeline(void *argument)
{
	struct top *top = argument;
	const struct top_request *request = &top->request;
	const struct live_options options = {
		.stop_fd = top->stop_fd,
		.duration_ns = request->duration_ns,
		.no_debug_info = request->view.no_inline && !view_shows_lines(&request->view),
		.hurry = &stop_is_signalled,
		.names_at_once = true,
		.notes = &cli_notes,
	};
	struct error *error = live_run(top->sampler, &options, &top->catalog, top->filter, NULL);

	top->has_ended = true;
	return error;
}

/* Signals stay with the main thread, because ncurses's handlers draw. */
static struct error *start_pipeline(struct top *top, pthread_t *thread)
{
	sigset_t blocked, before;
	int code;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTSTP);
	sigaddset(&blocked, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	code = pthread_create(thread, NULL, run_pipeline, top);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return code ? error_system(code, "cannot start a thread") : NULL;
}

static struct error *look(struct top *top)
{
	TRY(recent_look(top->recent, &top->view));
	return selection_apply(&top->request.selection, &top->view.merged.profile);
}

static bool has_news(struct top *top)
{
	return recent_revision(top->recent) != top->view.revision;
}

static struct error *poll_feed(struct browser_feed *feed, struct browser_subject *subject,
			       enum browser_news *news)
{
	struct top *top = container_of(feed, struct top, feed);

	top->has_shown_end = top->has_ended;
	*news = top->has_shown_end ? BROWSER_ENDED : BROWSER_NO_NEWS;
	if (top->has_shown_end || !has_news(top))
		return NULL;
	TRY(look(top));
	subject->duration_ns = top->view.duration_ns;
	subject->lost = top->view.lost;
	*news = BROWSER_NEW_PROFILE;
	return NULL;
}

static void forget(struct browser_feed *feed)
{
	recent_forget(container_of(feed, struct top, feed)->recent);
}

static struct error *browse(struct top *top)
{
	struct browser_subject subject = { .profile = &top->view.merged.profile,
					   .options = &top->request.view,
					   .title = buffer_string(&top->title) };

	top->feed = (struct browser_feed){ poll_feed, forget };
	return browser_run(&subject, &top->feed);
}

static struct error *print_tables(struct top *top)
{
	for (bool is_last = false; !is_last; poll(NULL, 0, LOOK_INTERVAL_MS)) {
		is_last = top->has_ended;
		if (!has_news(top))
			continue;
		TRY(look(top));
		TRY(top_table_print(&top->request, &top->view));
	}
	return NULL;
}

static struct error *show_while_sampling(struct top *top, struct error *(*show)(struct top *))
{
	struct error *error;
	void *failure = NULL;
	pthread_t thread;

	TRY(start_pipeline(top, &thread));
	error = show(top);
	eventfd_write(top->stop_fd, 1);
	pthread_join(thread, &failure);
	return error_first(failure, error);
}

/* When the targets end, the browser goes, so their last table is left on the screen. */
static struct error *show_in_browser(struct top *top)
{
	struct error *error;

	TRY(browser_open(&stop_is_signalled));
	error = show_while_sampling(top, browse);
	browser_close();
	if (error || !top->has_shown_end)
		return error;
	TRY(look(top));
	return top_table_print(&top->request, &top->view);
}

static struct error *run(struct top *top)
{
	struct top_request *request = &top->request;
	bool has_browser = !request->wants_text && browser_is_usable();

	TRY(sampling_prepare(&request->sampler, &top->child, request->command,
			     has_browser ? CHILD_SPARES_TERMINAL : CHILD_SPARES_STDOUT));
	TRY(filter_stage_new(&request->filter, 0, (struct closed_range){ 0 }, NULL, &top->filter));
	top->recent = top->filter->next = recent_stage_new(&top->catalog, &request->recent);
	TRY_ALLOC(top->recent);
	TRY(look(top));
	TRY(stop_on_signals(top->child.pid, &top->stop_fd));
	TRY(sampler_start(&request->sampler, &top->sampler));
	TRY(child_release(&top->child));
	return has_browser ? show_in_browser(top) : show_while_sampling(top, print_tables);
}

static void top_deinit(struct top *top)
{
	sampler_free_cleanup(&top->sampler);
	stage_free(top->filter);
	stage_free(top->recent);
	catalog_deinit(&top->catalog);
	merged_profile_deinit(&top->view.merged);
	buffer_deinit(&top->title);
	sampling_deinit(&top->request.sampler);
}

int top_main(int argc, char **argv)
{
	CLEANUP(top_deinit) struct top top = { 0 };
	int status, child_status;

	top_request_parse(&top.request, argc, argv);
	top.request.sampler.command_line = cli_command_line(&top.title, argc, argv);
	libbpf_set_print(NULL);
	status = cli_exit_status(run(&top));
	child_status = child_finish(&top.child);
	return status ?: child_status;
}
