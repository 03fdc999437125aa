/* --adb and --ssh: on which machine a command looks at processes. */
#pragma once

#include <argp.h>

#include "core/base.h"

enum remote_transport {
	REMOTE_NONE,
	REMOTE_ADB,
	REMOTE_SSH,
};

struct remote_options {
	enum remote_transport transport;
	const char *address; /* a host, or a serial number; NULL lets adb choose */
	bool no_root;
};

/* Its input is a struct remote_options. */
extern const struct argp remote_argp;
