/*
 * A small HTTP server on libmicrohttpd, with a thread for each connection.
 *
 * The library is loaded only here: with its TLS libraries it would slow every command's start.
 */
#pragma once

#include "core/buffer.h"
#include "core/error.h"

/* A header or parameter that is absent is NULL. */
struct http_request {
	const char *method;
	const char *path;
	const char *host;
	const char *authorization;
	const char *seconds;
	int socket;
};

/* The body is the file if there is one, and otherwise the text. The server frees both. */
struct http_reply {
	unsigned status;
	const char *header[2]; /* one more name and value, or NULL */
	struct buffer text;
	int fd;
	uint64_t size;
};

struct http_server {
	void (*answer)(struct http_server *server, const struct http_request *request,
		       struct http_reply *reply);
	struct http_library *library;
};

/* Serves in the background. If this succeeds it takes *@listen_fd. */
MUST_CHECK struct error *http_start(struct http_server *server, int *listen_fd);

/* Waits for the answers under way. It does nothing to a server that has not started. */
void http_stop(struct http_server *server);
