#include "cli/remote/client.h"

#include "cli/cli.h"
#include "cli/remote/install.h"
#include "cli/remote/protocol.h"

#define SSH_FOLDER "\"${XDG_CACHE_HOME:-$HOME/.cache}/dwprof\""

void client_deinit(struct client *client)
{
	link_deinit(&client->link);
	buffer_deinit(&client->script);
	buffer_deinit(&client->words);
}

struct error *client_connect(struct client *client)
{
	client->link = (struct link){ client->options, .folder = SSH_FOLDER };
	client->access = ANDROID_ROOT;
	if (client->options->transport != REMOTE_ADB)
		return NULL;
	return android_prepare(&client->link, client->app, client->is_quiet, &client->access);
}

/* @extra, unless it is NULL, comes first so that the user's words overrule it. */
static void add_words(struct buffer *to, int argc, char **argv, const char *extra)
{
	buffer_printf(to, "%d%c%s%c", argc + !!extra, '\0', argv[0], '\0');
	if (extra)
		buffer_add(to, extra, strlen(extra) + 1);
	for (int i = 1; i < argc; i++)
		buffer_add(to, argv[i], strlen(argv[i]) + 1);
}

struct error *client_prepare(struct client *client, struct relay_job *job)
{
	bool lacks_bpf = client->takes_backend && client->access != ANDROID_ROOT;

	if (android_needs_simpleperf(client->access))
		return error_new(EACCES,
				 "%s is not debuggable, so it admits only the system's simpleperf\n"
				 "`dwprof record` runs that. For `dwprof %s`, install a build with "
				 "android:debuggable=\"true\".",
				 client->app, client->argv[0]);
	buffer_text(&client->script, "exec ");
	TRY(install_recorder(&client->link, client->is_quiet, &client->script));
	buffer_printf(&client->script, " %s " AGENT_FLAG, client->argv[0]);
	add_words(&client->words, client->argc, client->argv, lacks_bpf ? "--backend=perf" : NULL);
	TRY_ALLOC(!client->words.failed);
	job->link = &client->link;
	job->script = buffer_string(&client->script);
	job->words = &client->words;
	return NULL;
}

void client_explain_rights(const struct client *client)
{
	if (client->access == ANDROID_SHELL)
		cli_say("without root, a device allows a command, the shell's own processes, "
			"or an app with --app PACKAGE");
}

/* A signal ends this process, and the agent then finds its input closed. */
static struct error *print(struct client *client, int *status)
{
	CLEANUP(output_deinit) struct output output = CLI_OUTPUT;
	struct relay_job job = { .output = &output, .stop_fd = -1 };

	TRY(client_connect(client));
	TRY(client_prepare(client, &job));
	TRY(relay_run(&job, status));
	if (*status == EXIT_FAILURE && !output.written)
		client_explain_rights(client);
	return NULL;
}

int client_print(struct client *client)
{
	int status = EXIT_SUCCESS;
	struct error *error = print(client, &status);

	client_deinit(client);
	return cli_exit_status(error) ?: status;
}
