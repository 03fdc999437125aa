#include "cli/remote/install.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "core/hash.h"
#include "modules/file.h"

#define BINARY_VARIABLE "DWPROF_REMOTE_BINARY"
#define MACHINE_LABEL "\nmachine="

/* A login script may have left a line unfinished. */
#define SURVEY                                 \
	"echo; echo \"machine=$(uname -m)\"; " \
	"for f in dwprof-*; do [ -x \"$f\" ] && echo $f $(wc -c <\"$f\"); done; true"

/* The copy gets its final name only once it is whole. */
#define RECEIVE                                                          \
	"trap \"rm -f part.$$\" EXIT; trap exit HUP; cat >part.$$ && "   \
	"[ $(wc -c <part.$$) -eq %" PRIu64 " ] && chmod 700 part.$$ && " \
	"for f in dwprof-*; do [ \"$f\" = %s ] || rm -f \"$f\"; done && mv -f part.$$ %s"

struct binary {
	int fd;
	uint64_t size;
	char name[32]; /* on the remote machine: it has a hash of the contents */
};

static void binary_deinit(struct binary *binary)
{
	close_cleanup(&binary->fd);
}

/* armv8l is a 64-bit kernel as a 32-bit shell sees it. */
static struct error *read_arch(const struct link *link, struct buffer *survey, const char **arch)
{
	const char *label = strstr(buffer_string(survey), MACHINE_LABEL), *machine;

	if (link_answer_has(survey, "machine=aarch64") || link_answer_has(survey, "machine=armv8l"))
		*arch = "arm64";
	else if (link_answer_has(survey, "machine=x86_64"))
		*arch = "x86_64";
	if (*arch)
		return NULL;
	machine = label ? label + strlen(MACHINE_LABEL) : "unknown";
	return error_new(ENOTSUP, "dwprof records on Linux for arm64 and x86_64, and %s is %.*s",
			 link_name(link), (int)strcspn(machine, "\n"), machine);
}

static struct error *open_binary(const char *arch, int *fd)
{
	/* From build/dwprof, from build/ARCH/dwprof, and from PREFIX/bin/dwprof. */
	static const char *const places[] = { ".", "..", "../lib/dwprof" };
	const char *named = getenv(BINARY_VARIABLE);
	char folder[PATH_MAX] = "", path[PATH_MAX + 64];

	if (named && *named) {
		*fd = file_open(named);
		return *fd < 0 ? error_system(errno, "cannot open %s, which $%s names", named,
					      BINARY_VARIABLE)
			       : NULL;
	}
	if (readlink("/proc/self/exe", folder, sizeof(folder) - 1) <= 0)
		return error_system(errno, "cannot tell where dwprof is installed");
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%s/%s/%s/dwprof", folder, places[i], arch);
		*fd = file_open(path);
		if (*fd >= 0)
			return NULL;
	}
	return error_new(ENOENT,
			 "there is no static dwprof for %s in %s/%s or %s/../lib/dwprof/%s\n"
			 "Build it with: make static ARCH=%s",
			 arch, folder, arch, folder, arch, arch);
}

static struct error *measure(struct binary *binary)
{
	uint8_t block[64 * KIB];
	uint64_t hash = 0;
	ssize_t got;

	while ((got = pread(binary->fd, block, sizeof(block), (off_t)binary->size)) > 0) {
		hash = XXH3_64bits_withSeed(block, got, hash);
		binary->size += got;
	}
	snprintf(binary->name, sizeof(binary->name), "dwprof-%016" PRIx64, hash);
	return got < 0 ? error_system(errno, "cannot read the static dwprof") : NULL;
}

static struct error *push(const struct link *link, const struct binary *binary, bool is_quiet)
{
	CLEANUP(buffer_deinit) struct buffer script = { 0 }, answer = { 0 };
	struct error *error;

	if (!is_quiet)
		cli_say("copying dwprof to %s", link_name(link));
	link_add_folder_entry(link, &script);
	buffer_printf(&script, RECEIVE, binary->size, binary->name, binary->name);
	error = link_ask(link, buffer_string(&script), binary->fd, &answer);
	return error ? error_wrap(error, "cannot copy dwprof to %s", link_name(link)) : NULL;
}

struct error *install_recorder(const struct link *link, bool is_quiet, struct buffer *program)
{
	CLEANUP(buffer_deinit) struct buffer script = { 0 }, survey = { 0 };
	CLEANUP(binary_deinit) struct binary binary = { .fd = -1 };
	const char *arch = NULL;
	struct error *error;
	char listed[64];

	link_add_folder_entry(link, &script);
	buffer_text(&script, SURVEY);
	error = link_ask(link, buffer_string(&script), -1, &survey);
	if (error)
		return error_wrap(error, "cannot run dwprof on %s", link_name(link));
	TRY(read_arch(link, &survey, &arch));
	TRY(open_binary(arch, &binary.fd));
	TRY(measure(&binary));
	buffer_printf(program, "%s/%s", link->folder, binary.name);
	snprintf(listed, sizeof(listed), "%s %" PRIu64, binary.name, binary.size);
	return link_answer_has(&survey, listed) ? NULL : push(link, &binary, is_quiet);
}
