#include "sampler/probes/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#define FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/*
 * fsmount(2) puts a mount in a new namespace of its own, which no process is in. It goes with the
 * last descriptor, so not even kill -9 leaves it behind.
 */
static int open_in_private_mount(const char *folder, unsigned attributes)
{
	OWNED(close) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	OWNED(close) int root = -1;

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
	return root < 0 ? -1 : openat(root, folder, FOLDER);
}

struct error *tracefs_open_events(int *fd)
{
	bool is_denied;

	*fd = open("/sys/kernel/tracing/events", FOLDER);
	is_denied = *fd < 0 && errno == EACCES;
	if (*fd < 0)
		*fd = open_in_private_mount("events", MOUNT_ATTR_RDONLY);
	if (*fd >= 0)
		return NULL;
	if (errno == ENODEV)
		return error_new(ENODEV, "this kernel has no tracepoints\n"
					 "They need CONFIG_EVENT_TRACING.");
	if (is_denied)
		return error_new(EACCES, "this user may not read /sys/kernel/tracing\n"
					 "Run dwprof with sudo.");
	return error_new(errno,
			 "tracefs is not mounted, and dwprof cannot mount it for itself: %s\n"
			 "Run dwprof with sudo, or mount it on /sys/kernel/tracing.",
			 strerror(errno));
}

int tracefs_open_writable(void)
{
	if (faccessat(AT_FDCWD, "/sys/kernel/tracing/uprobe_events", W_OK, AT_EACCESS) == 0)
		return open("/sys/kernel/tracing", FOLDER);
	return open_in_private_mount(".", 0);
}
