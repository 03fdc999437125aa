#include "cli/serve/endpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "cli/cli.h"
#include "cli/serve/scrape.h"
#include "core/text.h"

#define DEFAULT_SECONDS 30

enum {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_METHOD_NOT_ALLOWED = 405,
	HTTP_TOO_MANY_REQUESTS = 429,
	HTTP_SERVER_ERROR = 500,
};

/* The pprof program shows a reply's text only if it has the header that is the default here. */
static void refuse(struct http_reply *reply, unsigned status, const char *text)
{
	reply->status = status;
	if (!reply->header[0])
		memcpy(reply->header, (const char *[]){ "X-Go-Pprof", "1" }, sizeof(reply->header));
	text_escape(&reply->text, text);
	buffer_u8(&reply->text, '\n');
}

static void refuse_with(struct http_reply *reply, unsigned status, const char *text,
			const char *header, const char *value)
{
	reply->header[0] = header;
	reply->header[1] = value;
	refuse(reply, status, text);
}

/* Returns 0 for what is no number within the bound. */
static uint32_t parse_seconds(const struct endpoint *endpoint, const char *text)
{
	unsigned long seconds;

	if (!text)
		return MIN(DEFAULT_SECONDS, endpoint->max_seconds);
	seconds = strtoul(text, NULL, 10);
	return text[strspn(text, "0123456789")] || seconds > endpoint->max_seconds ? 0 : seconds;
}

static bool watch(int epoll_fd, int fd, uint32_t events)
{
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events }) == 0;
}

/* A client that hangs up ends its recording, and so gives up its place. */
static struct error *make_profile(const struct endpoint *endpoint, int socket, uint32_t seconds,
				  struct http_reply *reply)
{
	OWNED(close) int stop_fd = epoll_create1(EPOLL_CLOEXEC);
	OWNED(close) int fd = memfd_create("profile", MFD_CLOEXEC);
	CLEANUP(output_deinit) struct output output = { .fd = fd, .name = "memory" };

	if (stop_fd < 0 || fd < 0 || !watch(stop_fd, endpoint->stop_fd, EPOLLIN) ||
	    !watch(stop_fd, socket, EPOLLRDHUP))
		return error_system(errno, "cannot prepare a profile");
	TRY(scrape_run(endpoint->sampler, seconds * NS_PER_S, stop_fd, endpoint->limits, &output));
	*reply = (struct http_reply){
		.status = HTTP_OK,
		.header = { "Content-Disposition", "attachment; filename=\"profile\"" },
		.fd = take_fd(&fd),
		.size = output.written,
	};
	return NULL;
}

static void answer_profile(struct endpoint *endpoint, int socket, uint32_t seconds,
			   struct http_reply *reply)
{
	OWNED(error_free) struct error *error = NULL;

	if (atomic_fetch_add(&endpoint->requests, 1) >= endpoint->max_requests) {
		refuse_with(reply, HTTP_TOO_MANY_REQUESTS,
			    "too many profiles are under way (--max-requests)", "Retry-After",
			    "10");
	} else {
		error = make_profile(endpoint, socket, seconds, reply);
		malloc_trim(0);
	}
	atomic_fetch_sub(&endpoint->requests, 1);
	if (error) {
		cli_say("%s", error->message);
		refuse(reply, HTTP_SERVER_ERROR, error->message);
	}
}

void endpoint_answer(struct http_server *server, const struct http_request *request,
		     struct http_reply *reply)
{
	struct endpoint *endpoint = container_of(server, struct endpoint, server);
	uint32_t seconds = parse_seconds(endpoint, request->seconds);
	char bounds[80];

	snprintf(bounds, sizeof(bounds),
		 "seconds must be a whole number from 1 to %" PRIu32 " (--max-seconds)",
		 endpoint->max_seconds);
	if (!access_admits(&endpoint->access, request->authorization))
		refuse_with(reply, HTTP_UNAUTHORIZED, "this needs the bearer token",
			    "WWW-Authenticate", "Bearer");
	else if (!access_admits_host(&endpoint->access, request->host))
		refuse(reply, HTTP_FORBIDDEN,
		       "without a token, ask for localhost or an IP address");
	else if (strcmp(request->path, ENDPOINT_PATH) != 0)
		refuse(reply, HTTP_NOT_FOUND, "there is only " ENDPOINT_PATH "?seconds=N");
	else if (strcmp(request->method, "GET") != 0)
		refuse_with(reply, HTTP_METHOD_NOT_ALLOWED, "use GET", "Allow", "GET");
	else if (!seconds)
		refuse(reply, HTTP_BAD_REQUEST, bounds);
	else
		answer_profile(endpoint, request->socket, seconds, reply);
}
