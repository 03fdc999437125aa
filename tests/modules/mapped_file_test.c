#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "modules/file.h"
#include "modules/mapped_file.h"
#include "tests/support/unit.h"

#define FOLDER_PATTERN "/tmp/dwprof-test-XXXXXX"

static void remove_with(const char *folder, const char *path)
{
	ck_assert_int_eq(unlink(path), 0);
	ck_assert_int_eq(rmdir(folder), 0);
}

/* As the kernel would tell of it, in a process that has since unmapped it. */
static struct event mapping_of(const char *path)
{
	struct stat status;

	ck_assert_int_eq(stat(path, &status), 0);
	return (struct event){ EVENT_MAPPING, getpid(), getpid(),
			       .mapping = { .path = path, .identity.inode = status.st_ino } };
}

TEST(fifo_with_the_mapped_inode_is_not_opened)
{
	char folder[] = FOLDER_PATTERN, path[64];
	struct stat status;
	struct event event;

	snprintf(path, sizeof(path), "%s/fifo", mkdtemp(folder));
	ck_assert_int_eq(mkfifo(path, 0600), 0);
	event = mapping_of(path);
	ck_assert_int_eq(mapped_file_locate(&event, &status), -1);
	ck_assert_int_eq(file_open(path), -1);
	remove_with(folder, path);
}

TEST(another_file_at_the_mapped_path_is_not_taken)
{
	char folder[] = FOLDER_PATTERN, path[64];
	OWNED(close) int found = -1;
	struct stat status;
	struct event event;

	snprintf(path, sizeof(path), "%s/library", mkdtemp(folder));
	close(creat(path, 0600));
	event = mapping_of(path);
	found = mapped_file_locate(&event, &status);
	ck_assert_int_ge(found, 0);
	event.mapping.identity.inode = mapping_of(folder).mapping.identity.inode;
	ck_assert_int_eq(mapped_file_locate(&event, &status), -1);
	remove_with(folder, path);
}

TEST(absolute_link_and_dots_stay_inside_the_root)
{
	char folder[] = FOLDER_PATTERN, path[64];
	OWNED(close) int root = open(mkdtemp(folder), O_PATH | O_DIRECTORY);

	snprintf(path, sizeof(path), "%s/link", folder);
	ck_assert_int_eq(symlink("/bin/sh", path), 0);
	ck_assert_int_eq(access(path, R_OK), 0);
	ck_assert_int_eq(file_open_under(root, "/link"), -1);
	ck_assert_int_eq(file_open_under(root, "../../bin/sh"), -1);
	remove_with(folder, path);
}

struct renamer {
	int folder;
	atomic_bool is_done;
};

static void *rename_for_a_while(void *argument)
{
	struct renamer *renamer = argument;

	for (int i = 0; i < 1000; i++) {
		renameat(renamer->folder, "a", renamer->folder, "b");
		usleep(10);
		renameat(renamer->folder, "b", renamer->folder, "a");
	}
	renamer->is_done = true;
	return NULL;
}

/* The links under /usr/lib/debug/.build-id have dots. */
TEST(path_with_dots_is_found_while_other_files_are_renamed)
{
	char folder[] = FOLDER_PATTERN, path[64];
	OWNED(close) int root = open(mkdtemp(folder), O_PATH | O_DIRECTORY);
	struct renamer renamer = { root };
	unsigned failures = 0;
	pthread_t thread;

	snprintf(path, sizeof(path), "%s/file", folder);
	close(creat(path, 0600));
	ck_assert(mkdirat(root, "a", 0700) == 0 && mkdirat(root, "in", 0700) == 0);
	ck_assert_int_eq(pthread_create(&thread, NULL, rename_for_a_while, &renamer), 0);
	while (!renamer.is_done) {
		OWNED(close) int fd = file_open_under(root, "in/../file");

		failures += fd < 0;
	}
	pthread_join(thread, NULL);
	ck_assert(!unlinkat(root, "a", AT_REMOVEDIR) && !unlinkat(root, "in", AT_REMOVEDIR));
	remove_with(folder, path);
	ck_assert_uint_eq(failures, 0);
}

TEST(path_in_a_root_follows_no_link_of_proc)
{
	struct stat status;

	ck_assert_int_eq(file_locate_in_root(getpid(), "/proc/self/exe", &status), -1);
}
