/* Puts the right static dwprof on the remote machine, unless it is there. */
#pragma once

#include "cli/remote/link.h"

/* Adds to @program the shell text that names it there. */
MUST_CHECK struct error *install_recorder(const struct link *link, bool is_quiet,
					  struct buffer *program);
