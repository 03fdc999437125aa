#include "cli/remote/options.h"

enum {
	OPTION_ADB = 0x600,
	OPTION_SSH,
	OPTION_NO_ROOT,
};

static const struct argp_option options[] = {
	{ .doc = "On another machine:", .group = 7 },
	{ "adb", OPTION_ADB, "SERIAL", OPTION_ARG_OPTIONAL,
	  "Do this on an Android device, with output here" },
	{ "ssh", OPTION_SSH, "HOST", 0, "Do this on [USER@]HOST, with output here" },
	{ "no-root", OPTION_NO_ROOT, NULL, 0, "With --adb, try neither `adb root` nor su" },
	{ 0 },
};

static void choose(const struct argp_state *state, enum remote_transport transport,
		   const char *address)
{
	struct remote_options *remote = state->input;

	if (remote->transport)
		argp_error(state, "choose one machine, with --adb or --ssh");
	if (address && (!address[0] || address[0] == '-'))
		argp_error(state, "'%s' is not the name of a %s", address,
			   transport == REMOTE_SSH ? "host" : "device");
	remote->transport = transport;
	remote->address = address;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct remote_options *remote = state->input;

	switch (key) {
	case OPTION_ADB:
	case OPTION_SSH:
		choose(state, key == OPTION_ADB ? REMOTE_ADB : REMOTE_SSH, value);
		return 0;
	case OPTION_NO_ROOT:
		remote->no_root = true;
		return 0;
	case ARGP_KEY_END:
		if (remote->no_root && remote->transport != REMOTE_ADB)
			argp_error(state, "--no-root goes with --adb");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp remote_argp = { .options = options, .parser = parse_option };
