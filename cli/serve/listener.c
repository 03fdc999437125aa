#include "cli/serve/listener.h"

#include <errno.h>
#include <netinet/in.h>

#define BACKLOG 16

static bool is_port(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && !text[digits] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

struct error *listener_resolve(struct listener *listener, const char *text)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	bool has_brackets = colon && text[0] == '[' && colon[-1] == ']';
	OWNED(free) char *host = NULL;
	int code;

	if (!is_port(port))
		return error_new(EINVAL, "--listen takes HOST:PORT, such as 0.0.0.0:6060, not '%s'",
				 text);
	if (!colon)
		host = strdup("127.0.0.1");
	else if (colon == text)
		host = strdup("0.0.0.0");
	else
		host = has_brackets ? strndup(text + 1, colon - text - 2)
				    : strndup(text, colon - text);
	TRY_ALLOC(host);
	code = getaddrinfo(host, port, &hints, &listener->address);
	return code ? error_new(EINVAL, "cannot listen on %s: %s", text, gai_strerror(code)) : NULL;
}

bool listener_is_loopback(const struct listener *listener)
{
	const struct sockaddr_in *v4 = (const void *)listener->address->ai_addr;
	const struct sockaddr_in6 *v6 = (const void *)listener->address->ai_addr;

	if (listener->address->ai_family == AF_INET)
		return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
}

static void add_url(const struct addrinfo *address, struct buffer *url)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	buffer_printf(url, address->ai_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host,
		      port);
}

struct error *listener_open(struct listener *listener, struct buffer *url)
{
	struct addrinfo *address = listener->address;
	int code = 0;

	listener->fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* getsockname() fills in the port that the kernel chose, if it was given as 0. */
	if (listener->fd < 0 ||
	    setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int)) ||
	    bind(listener->fd, address->ai_addr, address->ai_addrlen) ||
	    listen(listener->fd, BACKLOG) ||
	    getsockname(listener->fd, address->ai_addr, &address->ai_addrlen))
		code = errno;
	add_url(address, url);
	if (code)
		return error_new(code,
				 "cannot listen on %s: %s; choose another address with --listen",
				 buffer_string(url), strerror(code));
	return NULL;
}

void listener_deinit(struct listener *listener)
{
	if (listener->address)
		freeaddrinfo(listener->address);
	close_cleanup(&listener->fd);
}
