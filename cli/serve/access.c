#include "cli/serve/access.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "core/text.h"

#define BLANKS " \t\r\n"
#define SCHEME "Bearer "

static struct error *set_token(struct access *access, const char *text, const char *source)
{
	size_t length = 0;

	text += text_mark_length(text);
	text += strspn(text, BLANKS);
	while (isgraph((unsigned char)text[length]))
		length++;
	if (!length || length > ACCESS_MAX_TOKEN || text[length + strspn(text + length, BLANKS)])
		return error_new(EINVAL,
				 "%s must hold one word of up to %d ASCII characters, such as "
				 "`openssl rand -hex 32` prints",
				 source, ACCESS_MAX_TOKEN);
	memcpy(access->token, text, length);
	return NULL;
}

struct error *access_load(struct access *access, const char *path)
{
	OWNED(fclose) FILE *file = path ? fopen(path, "re") : NULL;
	const char *variable = getenv("DWPROF_TOKEN");
	char text[2 * ACCESS_MAX_TOKEN] = "";
	size_t size;

	if (!path)
		return variable ? set_token(access, variable, "DWPROF_TOKEN") : NULL;
	size = file ? fread(text, 1, sizeof(text) - 1, file) : 0;
	if (!file || ferror(file))
		return error_system(errno, "cannot read the token in %s", path);
	return set_token(access, strlen(text) == size ? text : "", path);
}

bool access_admits(const struct access *access, const char *authorization)
{
	char offered[sizeof(access->token)] = "";
	volatile char difference = 0;

	if (!access->token[0])
		return true;
	if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
		return false;
	authorization += strlen(SCHEME);
	authorization += strspn(authorization, " ");
	memcpy(offered, authorization, strnlen(authorization, sizeof(offered)));
	/* Compares in constant time, so that timing does not reveal the token. */
	for (size_t i = 0; i < sizeof(offered); i++)
		difference = (char)(difference | (offered[i] ^ access->token[i]));
	return !difference;
}

bool access_admits_host(const struct access *access, const char *host)
{
	size_t length = host ? strcspn(host, ":") : 0;

	return access->token[0] || !host || host[0] == '[' ||
	       strspn(host, "0123456789.") == length ||
	       (length == strlen("localhost") && strncasecmp(host, "localhost", length) == 0);
}
