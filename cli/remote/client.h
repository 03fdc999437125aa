/* The client of --adb and --ssh: reaches the remote machine, and readies an agent there. */
#pragma once

#include "cli/remote/android.h"
#include "cli/remote/relay.h"

/* Its owner sets the fields up to @argv, which the options were parsed from. */
struct client {
	const struct remote_options *options;
	const char *app;    /* whose rights to take if there are no higher ones, or NULL */
	bool takes_backend; /* the command has the flag --backend */
	bool is_quiet;
	int argc;
	char **argv;

	struct link link;
	enum android_access access; /* over ssh it counts as root's: the login decides */
	struct buffer script, words;
};

void client_deinit(struct client *client);

MUST_CHECK struct error *client_connect(struct client *client);

/* Installs dwprof, and gives @job the link, the script and the words that run the command. */
MUST_CHECK struct error *client_prepare(struct client *client, struct relay_job *job);

/* For a command that has failed on other users' processes: says what the device would allow. */
void client_explain_rights(const struct client *client);

/* All of that, for a command that only prints. Returns its exit status, and ends with Ctrl-C. */
int client_print(struct client *client);
