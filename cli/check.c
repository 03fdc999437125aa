/* `dwprof check`: says what this machine lets this user record, and how to close each gap. */
#include <bpf/libbpf.h>
#include <errno.h>

#include "cli/cli.h"
#include "cli/remote/agent.h"
#include "cli/remote/client.h"
#include "core/text.h"
#include "sampler/abilities.h"
#include "sampler/kernel_support.h"

struct request {
	struct remote_options remote;
	bool is_verbose;
};

static bool show(const struct ability *ability, struct buffer *text)
{
	CLEANUP(obstacle_deinit) struct obstacle obstacle = { 0 };

	ability->check(&obstacle);
	buffer_printf(text, "%-26s%s", ability->name, obstacle.cause.size ? "no: " : "yes");
	text_escape(text, buffer_string(&obstacle.cause));
	if (obstacle.fix.size) {
		buffer_text(text, "\n    Fix: ");
		text_escape(text, buffer_string(&obstacle.fix));
	}
	buffer_u8(text, '\n');
	return !obstacle.cause.size;
}

static void show_kernel(struct buffer *text)
{
	buffer_text(text, "\nThis kernel has:\n");
	for (const struct kernel_support *feature = kernel_support_list; feature->name; feature++) {
		enum support support = feature->probe();

		buffer_printf(text, "%-26s", feature->name);
		if (support == SUPPORT_MISSING)
			buffer_printf(text, "missing: it needs %s\n    Cost: %s\n", feature->needs,
				      feature->cost);
		else
			buffer_text(text, support == SUPPORT_PRESENT ? "yes\n"
								     : "unknown to this user\n");
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->remote;
	else if (key == 'v')
		request->is_verbose = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{ "verbose", 'v', NULL, 0,
			  "Print what libbpf and the kernel's verifier say" },
			{ 0 },
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &remote_argp }, { 0 } },
	.doc = "Say what this machine lets this user record, and how to close each gap, and what its kernel lacks. It changes "
	       "nothing here, and fails only if nothing at all can be recorded. Another machine is "
	       "entered as `record` would.\v"
	       "Examples:\n"
	       "  dwprof check\n"
	       "  sudo dwprof check\n"
	       "  dwprof check --adb",
};

int check_main(int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	struct request request = { 0 };
	bool can_record;

	cli_parse(&argp, argc, argv, &request);
	if (request.remote.transport && !agent_is_running())
		return client_print(
			&(struct client){ &request.remote, .argc = argc, .argv = argv });
	if (!request.is_verbose)
		libbpf_set_print(NULL);
	can_record = show(&abilities[0], &text);
	for (size_t i = 1; can_record && abilities[i].name; i++)
		show(&abilities[i], &text);
	if (can_record)
		show_kernel(&text);
	if (fputs(buffer_string(&text), stdout) < 0 || fflush(stdout))
		return cli_exit_status(error_system(errno, "cannot write to standard output"));
	return can_record ? EXIT_SUCCESS : EXIT_FAILURE;
}
