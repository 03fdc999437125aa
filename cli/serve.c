/* `dwprof serve`: answers requests for pprof profiles, each with a recording of its own. */
#include <bpf/libbpf.h>

#include "cli/sampling.h"
#include "cli/serve/endpoint.h"
#include "cli/serve/listener.h"
#include "cli/stop.h"
#include "sampler/sampler.h"

#ifdef WITHOUT_MICROHTTPD
int serve_main(int argc, char **argv)
{
	return cli_exit_status(error_left_out("the HTTP server"));
}
#else
#define DEFAULT_HZ 99
#define DEFAULT_MAX_SECONDS 300
#define DEFAULT_MAX_REQUESTS 2

enum {
	OPTION_MAX_SECONDS = 0x100,
	OPTION_MAX_REQUESTS,
	OPTION_MAX_SAMPLES,
	OPTION_MAX_BYTES,
};

struct service {
	struct sampler_options sampler;
	char **command; /* or NULL */
	const char *address;
	const char *token_path;
	struct listener listener;
	struct endpoint endpoint;
	struct child child;
};

static const struct argp_option options[] = {
	{ .doc = "The server:", .group = 3 },
	{ "listen", CLI_FIELD(struct service, address), "HOST:PORT", 0,
	  "Where to listen (" LISTENER_DEFAULT_ADDRESS "); any but loopback needs a token" },
	{ "token-file", CLI_FIELD(struct service, token_path), "FILE", 0,
	  "Demand the bearer token that is in FILE; $DWPROF_TOKEN does the same" },
	{ "max-seconds", OPTION_MAX_SECONDS, "N", 0, "The longest profile to take (300)" },
	{ "max-requests", OPTION_MAX_REQUESTS, "N", 0, "The most profiles to take at once (2)" },
	{ "max-samples", OPTION_MAX_SAMPLES, "N", 0,
	  "Thin a profile to N distinct stacks, of the same total cost (16000; 0 is no limit)" },
	{ "max-bytes", OPTION_MAX_BYTES, "N", 0,
	  "Thin a profile to N bytes before compression (4194304; 0 is no limit)" },
	{ 0 },
};

static void settle(const struct argp_state *state, struct service *service)
{
	struct sampler_options *sampler = &service->sampler;

	if (!service->command && !sampler_options_attach(sampler))
		sampler->all_processes = true;
	if (!sampler->frequency_hz && !sampler->period && !sampler->triggers.count)
		sampler->frequency_hz = DEFAULT_HZ;
	cli_check_usage(state, listener_resolve(&service->listener, service->address));
	if (!listener_is_loopback(&service->listener) && !service->token_path &&
	    !getenv("DWPROF_TOKEN"))
		argp_error(state,
			   "other machines can reach %s, so it needs a token: give --token-file",
			   service->address);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct service *service = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &service->sampler;
		return 0;
	case OPTION_MAX_SECONDS:
		service->endpoint.max_seconds = cli_number(state, "--max-seconds", value, 1, 3600);
		return 0;
	case OPTION_MAX_REQUESTS:
		service->endpoint.max_requests = cli_number(state, "--max-requests", value, 1, 32);
		return 0;
	case OPTION_MAX_SAMPLES:
		service->endpoint.limits.samples =
			cli_number(state, "--max-samples", value, 0, UINT32_MAX);
		return 0;
	case OPTION_MAX_BYTES:
		service->endpoint.limits.bytes =
			cli_number(state, "--max-bytes", value, 0, UINT32_MAX);
		return 0;
	case ARGP_KEY_ARG:
		service->command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		settle(state, service);
		return 0;
	default:
		return cli_set_field(key, value, state);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &sampling_argp }, { 0 } },
	.args_doc = "[-p PID | -t TID | -G CGROUP | -a | [--] COMMAND...]",
	.doc = "Answer GET " ENDPOINT_PATH "?seconds=N with a pprof profile of the next N seconds, "
	       "for pprof, Parca or Pyroscope. The default is the whole machine at 99 Hz.\v"
	       "Examples:\n"
	       "  sudo dwprof serve -p 1234 &\n"
	       "  pprof -top 'http://localhost:6060" ENDPOINT_PATH "?seconds=5'",
};

/* What would fail at every request should fail at the start. */
static struct error *try_sampling(const struct sampler_options *sampler_options)
{
	OWNED(sampler_free) struct sampler *sampler = NULL;

	return sampler_start(sampler_options, &sampler);
}

static struct error *serve(struct service *service)
{
	CLEANUP(buffer_deinit) struct buffer url = { 0 };
	struct endpoint *endpoint = &service->endpoint;

	TRY(access_load(&endpoint->access, service->token_path));
	unsetenv("DWPROF_TOKEN");
	TRY(sampling_prepare(&service->sampler, &service->child, service->command,
			     CHILD_SHARES_ALL));
	/* The command is running by the first request, so each request attaches to it. */
	if (service->sampler.command_pid)
		TRY_ALLOC(vector_push(&service->sampler.pids, service->child.pid));
	service->sampler.command_pid = 0;
	service->sampler.command = NULL;
	TRY(listener_open(&service->listener, &url));
	TRY(try_sampling(&service->sampler));
	TRY(stop_on_signals(service->child.pid, &endpoint->stop_fd));
	TRY(http_start(&endpoint->server, &service->listener.fd));
	TRY(child_release(&service->child));
	cli_say("serving %s" ENDPOINT_PATH, buffer_string(&url));
	stop_is_asked(-1);
	return NULL;
}

int serve_main(int argc, char **argv)
{
	struct service service = {
		.address = LISTENER_DEFAULT_ADDRESS,
		.listener = LISTENER_INIT,
		.endpoint = { .server.answer = endpoint_answer,
			      .sampler = &service.sampler,
			      .max_seconds = DEFAULT_MAX_SECONDS,
			      .max_requests = DEFAULT_MAX_REQUESTS,
			      .limits = PPROF_LIMITS_DEFAULT },
	};
	int status, child_status;

	cli_parse(&argp, argc, argv, &service);
	service.sampler.command_line = "dwprof serve";
	libbpf_set_print(NULL);
	status = cli_exit_status(serve(&service));
	http_stop(&service.endpoint.server);
	child_status = child_finish(&service.child);
	listener_deinit(&service.listener);
	sampling_deinit(&service.sampler);
	return status ?: child_status;
}
#endif
