#include "cli/serve/http.h"

#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>

#define LIBRARY "libmicrohttpd.so.12"
#define MAX_CONNECTIONS 64U
#define IDLE_SECONDS 30U

#define FOR_EACH_FUNCTION(action)                                                     \
	action(start_daemon) action(stop_daemon) action(lookup_connection_value)      \
		action(get_connection_info) action(create_response_from_buffer)       \
			action(create_response_from_fd64) action(add_response_header) \
				action(queue_response) action(destroy_response)
#define DECLARE(name) __typeof__(MHD_##name) *(name);
#define FIND(name) is_whole &= (library->name = dlsym(handle, "MHD_" #name)) != NULL;

struct http_library {
	FOR_EACH_FUNCTION(DECLARE)
	struct MHD_Daemon *daemon;
};

static bool load(struct http_library *library)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	bool is_whole = handle;

	if (handle) {
		FOR_EACH_FUNCTION(FIND)
	}
	return is_whole;
}

static struct MHD_Response *make_response(const struct http_library *library,
					  struct http_reply *reply)
{
	struct MHD_Response *response;

	if (reply->fd < 0)
		return library->create_response_from_buffer(reply->text.size, reply->text.bytes,
							    MHD_RESPMEM_MUST_COPY);
	response = library->create_response_from_fd64(reply->size, reply->fd);
	if (!response)
		close(reply->fd);
	return response;
}

static enum MHD_Result send_reply(const struct http_library *library,
				  struct MHD_Connection *connection, struct http_reply *reply)
{
	struct MHD_Response *response = make_response(library, reply);
	enum MHD_Result result;

	buffer_deinit(&reply->text);
	if (!response)
		return MHD_NO;
	library->add_response_header(response, "Content-Type",
				     reply->fd < 0 ? "text/plain; charset=utf-8"
						   : "application/octet-stream");
	library->add_response_header(response, "X-Content-Type-Options", "nosniff");
	if (reply->header[0])
		library->add_response_header(response, reply->header[0], reply->header[1]);
	result = library->queue_response(connection, reply->status, response);
	library->destroy_response(response);
	return result;
}

/* To answer at the first call, before any body, also closes the connection afterwards. */
static enum MHD_Result handle(void *argument, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **state)
{
	struct http_server *server = argument;
	const struct http_library *library = server->library;
	const struct http_request request = {
		.method = method,
		.path = path,
		.host = library->lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
		.authorization = library->lookup_connection_value(connection, MHD_HEADER_KIND,
								  "Authorization"),
		.seconds = library->lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND,
							    "seconds"),
		.socket =
			library->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				->connect_fd,
	};
	struct http_reply reply = { .fd = -1 };

	server->answer(server, &request, &reply);
	return send_reply(library, connection, &reply);
}

struct error *http_start(struct http_server *server, int *listen_fd)
{
	struct http_library *library = server->library = calloc(1, sizeof(*library));

	TRY_ALLOC(library);
	if (!load(library))
		return error_new(ENOENT,
				 "serve needs libmicrohttpd (the package libmicrohttpd12): %s",
				 dlerror());
	library->daemon = library->start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, *listen_fd,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_END);
	if (!library->daemon)
		return error_system(errno, "cannot start the HTTP server");
	take_fd(listen_fd);
	return NULL;
}

void http_stop(struct http_server *server)
{
	if (server->library && server->library->daemon)
		server->library->stop_daemon(server->library->daemon);
	free(TAKE(server->library));
}
