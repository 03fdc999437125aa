#include "preload/spawn.h"

#include <errno.h>

#include "preload/environment.h"
#include "preload/next.h"
#include "preload/threads.h"

#pragma weak posix_spawnattr_getflags

/* bionic's POSIX_SPAWN_CLOEXEC_DEFAULT, which closes all descriptors but the first three. */
#define CLOSES_BY_DEFAULT 0x100

/* Some list has an action on the descriptor. That is so rare that all lists are then suspect. */
static atomic_bool is_descriptor_taken;

bool spawn_keeps_library(const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes)
{
	short flags = 0;

	if (attributes)
		posix_spawnattr_getflags(attributes, &flags);
	return !(flags & CLOSES_BY_DEFAULT) && !(actions && is_descriptor_taken);
}

static void note_action_on(int fd)
{
	if (fd == preload_settings.fd)
		is_descriptor_taken = true;
}

/* The headers' names for the parameters are reserved. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int posix_spawn_file_actions_addopen(posix_spawn_file_actions_t *actions, int fd,
					      const char *path, int flags, mode_t mode)
{
	note_action_on(fd);
	return NEXT(posix_spawn_file_actions_addopen)(actions, fd, path, flags, mode);
}

EXPORTED int posix_spawn_file_actions_adddup2(posix_spawn_file_actions_t *actions, int from, int to)
{
	note_action_on(to);
	return NEXT(posix_spawn_file_actions_adddup2)(actions, from, to);
}

static bool can_be_spared(void)
{
	return !is_descriptor_taken && environment_has_library();
}

EXPORTED int posix_spawn_file_actions_addclose(posix_spawn_file_actions_t *actions, int fd)
{
	if (fd == preload_settings.fd && can_be_spared())
		return 0;
	note_action_on(fd);
	return NEXT(posix_spawn_file_actions_addclose)(actions, fd);
}

/* Gives the first descriptor for which it has added no action. */
static int close_up_to_library(posix_spawn_file_actions_t *actions, int fd)
{
	struct thread *self = threads_self();

	self->is_muted = true;
	while (fd < preload_settings.fd && !NEXT(posix_spawn_file_actions_addclose)(actions, fd))
		fd++;
	self->is_muted = false;
	return fd;
}

/* Python's subprocess uses it for every child. */
EXPORTED int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions,
						      int first)
{
	__typeof__(&posix_spawn_file_actions_addclosefrom_np) close_from =
		NEXT(posix_spawn_file_actions_addclosefrom_np);

	if (!close_from)
		return ENOSYS;
	if (first < 0 || first > preload_settings.fd)
		return close_from(actions, first);
	if (can_be_spared()) {
		const int left = close_up_to_library(actions, first);

		if (left == preload_settings.fd && !close_from(actions, left + 1))
			return 0;
	}
	is_descriptor_taken = true;
	return close_from(actions, first);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
