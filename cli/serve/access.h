/* Who may ask `serve` for a profile. */
#pragma once

#include "core/error.h"

#define ACCESS_MAX_TOKEN 1024

/* All zeros has no token. */
struct access {
	char token[ACCESS_MAX_TOKEN + 1];
};

/* Takes the token from the file, or if @path is NULL from $DWPROF_TOKEN, if that is set. */
MUST_CHECK struct error *access_load(struct access *access, const char *path);

/* Whether an Authorization header, which may be NULL, is as the token demands. */
bool access_admits(const struct access *access, const char *authorization);

/*
 * Without a token, a web page could reach the server by making its own name resolve to loopback.
 * So the Host header, which may be NULL, must then be "localhost" or a number.
 */
bool access_admits_host(const struct access *access, const char *host);
