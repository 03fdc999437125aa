/* `dwprof top`: one thread runs a live pipeline, and the main one shows its latest samples. */
#include <bpf/libbpf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "cli/browser/browser.h"
#include "cli/remote/agent.h"
#include "cli/sampling.h"
#include "cli/stop.h"
#include "cli/top/remote.h"
#include "cli/top/table.h"
#include "pipeline/live/live.h"

#define LOOK_INTERVAL_MS 25

struct top {
	struct top_request request;
	struct buffer title;
	struct child child;
	struct sampler *sampler; /* or NULL, if the samples come from @remote */
	struct top_remote remote;
	int stop_fd;

	/* These belong to the pipeline's thread while it runs. */
	struct catalog catalog;
	struct stage *filter, *recent;
	atomic_bool has_ended;

	struct browser_feed feed;
	struct recent_view view;
	bool has_shown_end;
};

static struct live_options live_options_of(const struct top *top)
{
	const struct top_request *request = &top->request;

	return (struct live_options){
		.stop_fd = top->stop_fd,
		.duration_ns = request->duration_ns,
		.no_debug_info = request->view.no_inline && !view_shows_lines(&request->view),
		.hurry = &stop_is_signalled,
		.names_at_once = true,
		.notes = &cli_notes,
	};
}

static void *run_pipeline(void *argument)
{
	struct top *top = argument;
	const struct live_options options = live_options_of(top);
	struct error *error =
		top->sampler ? live_run(top->sampler, &options, &top->catalog, top->filter, NULL)
			     : top_remote_receive(&top->remote, &top->catalog, top->filter);

	top->has_ended = true;
	return error;
}

/* Signals stay with the main thread, because ncurses's handlers draw. */
static struct error *start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t blocked, before;
	int code;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTSTP);
	sigaddset(&blocked, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	code = pthread_create(thread, NULL, run, argument);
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

static struct error *show_while_sampling(struct top *top, struct error *(*view)(struct top *))
{
	struct error *error;
	void *failure = NULL;
	pthread_t thread;

	TRY(start_thread(&thread, run_pipeline, top));
	error = view(top);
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

static struct error *prepare_view(struct top *top)
{
	struct top_request *request = &top->request;

	TRY(filter_stage_new(&request->filter, 0, (struct closed_range){ 0 }, NULL, &top->filter));
	top->recent = top->filter->next = recent_stage_new(&top->catalog, &request->recent);
	TRY_ALLOC(top->recent);
	return look(top);
}

static struct error *show(struct top *top, bool has_browser)
{
	return has_browser ? show_in_browser(top) : show_while_sampling(top, print_tables);
}

static struct error *start_sampling(struct top *top, bool has_browser)
{
	struct top_request *request = &top->request;

	TRY(sampling_prepare(&request->sampler, &top->child, request->command,
			     has_browser ? CHILD_SPARES_TERMINAL : CHILD_SPARES_STDOUT));
	TRY(stop_on_signals(top->child.pid, &top->stop_fd));
	if (agent_is_running())
		TRY(agent_watch(top->child.pid));
	TRY(sampler_start(&request->sampler, &top->sampler));
	if (sampler_is_waiting(top->sampler))
		cli_say("waiting for %s to start", request->sampler.names.app);
	return child_release(&top->child);
}

static struct error *run_as_agent(struct top *top)
{
	struct live_options options;

	TRY(start_sampling(top, false));
	options = live_options_of(top);
	return top_remote_send(top->sampler, &options, &top->catalog);
}

static struct error *run_as_client(struct top *top, bool has_browser)
{
	struct top_remote *remote = &top->remote;
	struct error *error = NULL;
	void *failure = NULL;
	pthread_t relay;

	TRY(top_remote_prepare(remote, has_browser));
	TRY(stop_on_signals(0, &top->stop_fd));
	remote->job.stop_fd = top->stop_fd;
	TRY(start_thread(&relay, top_remote_relay, remote));
	if (top_remote_has_begun(remote))
		error = show(top, has_browser);
	/*
	 * If the view could not start, the relay still runs, and nothing reads what it passes on.
	 */
	close_cleanup(&remote->from_relay);
	pthread_join(relay, &failure);
	top_remote_print_messages(remote);
	if (remote->status == EXIT_FAILURE && !remote->to_pipeline.written &&
	    sampler_options_attach(&top->request.sampler))
		client_explain_rights(&remote->client);
	return error_first(error, failure);
}

static struct error *run(struct top *top)
{
	bool has_browser = !top->request.wants_text && browser_is_usable();

	if (agent_is_running())
		return run_as_agent(top);
	TRY(prepare_view(top));
	if (top->request.remote.transport)
		return run_as_client(top, has_browser);
	TRY(start_sampling(top, has_browser));
	return show(top, has_browser);
}

static void top_deinit(struct top *top)
{
	sampler_free_cleanup(&top->sampler);
	top_remote_deinit(&top->remote);
	stage_free(top->filter);
	stage_free(top->recent);
	catalog_deinit(&top->catalog);
	merged_profile_deinit(&top->view.merged);
	buffer_deinit(&top->title);
	sampling_deinit(&top->request.sampler);
}

int top_main(int argc, char **argv)
{
	CLEANUP(top_deinit) struct top top = { .remote = TOP_REMOTE_INIT };
	int status, child_status;

	top_request_parse(&top.request, argc, argv);
	top.request.sampler.command_line = cli_command_line(&top.title, argc, argv);
	top.remote.client = (struct client){ .options = &top.request.remote,
					     .app = top.request.sampler.names.app,
					     .takes_backend = true,
					     .argc = argc,
					     .argv = argv };
	libbpf_set_print(NULL);
	status = cli_exit_status(run(&top));
	child_status = child_finish(&top.child);
	return status ?: top.remote.status ?: child_status;
}
