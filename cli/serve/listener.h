/* The socket on which `serve` listens. */
#pragma once

#include <netdb.h>

#include "core/buffer.h"
#include "core/error.h"

#define LISTENER_DEFAULT_ADDRESS "127.0.0.1:6060"

struct listener {
	struct addrinfo *address;
	int fd;
};

#define LISTENER_INIT    \
	{                \
		.fd = -1 \
	}

/* Takes "HOST:PORT", "[HOST]:PORT", ":PORT" for every IPv4 address, or "PORT" for loopback. */
MUST_CHECK struct error *listener_resolve(struct listener *listener, const char *text);
bool listener_is_loopback(const struct listener *listener);

/* Starts listening, and adds the address in the form of a URL to @url. */
MUST_CHECK struct error *listener_open(struct listener *listener, struct buffer *url);
void listener_deinit(struct listener *listener);
