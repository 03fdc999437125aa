/*
 * Tells whether a program would load this library. dwprof asks that of its command, and the library
 * of each later program. Both have the code, which therefore uses nothing of either.
 *
 * It goes by system calls, since old versions of glibc do not export stat().
 */
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__
#define LOADABLE_MACHINE EM_AARCH64
#else
#define LOADABLE_MACHINE EM_X86_64
#endif

/* It runs the commands of system(), and a file that is neither ELF nor begins with "#!". */
#define LOADABLE_SHELL "/bin/sh"

/* The kernel's limits on a script's first line, and on a chain of interpreters. */
#define LOADABLE_LINE_SIZE 256
#define LOADABLE_MAX_FILES 5

union loadable_head {
	Elf64_Ehdr elf;
	char text[LOADABLE_LINE_SIZE + 1];
};

static inline bool loadable_is_executable(const char *path)
{
	struct stat status;

	return !syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) && S_ISREG(status.st_mode) &&
	       !syscall(SYS_faccessat, AT_FDCWD, path, X_OK);
}

static inline bool loadable_has_loader(long fd, const Elf64_Ehdr *file)
{
	Elf64_Phdr header;

	if (file->e_ident[EI_CLASS] != ELFCLASS64 || file->e_machine != LOADABLE_MACHINE)
		return false;
	for (size_t i = 0; i < file->e_phnum; i++) {
		if (syscall(SYS_pread64, fd, &header, sizeof(header),
			    file->e_phoff + i * sizeof(header)) != sizeof(header))
			return false;
		if (header.p_type == PT_INTERP)
			return true;
	}
	return false;
}

static inline const char *loadable_interpreter(char *text)
{
	if (text[0] != '#' || text[1] != '!')
		return LOADABLE_SHELL;
	text += 2;
	while (*text == ' ' || *text == '\t')
		text++;
	text[strcspn(text, " \t\n")] = '\0';
	return text;
}

/* It must be for our architecture, and have a loader. For a script, its interpreter must. */
static inline bool loadable_by(const char *path)
{
	union loadable_head head;

	for (int i = 0; i < LOADABLE_MAX_FILES && loadable_is_executable(path); i++) {
		const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
		long size;
		bool is_elf, has_loader;

		if (fd < 0)
			return false;
		size = syscall(SYS_read, fd, head.text, sizeof(head.text) - 1);
		is_elf = size >= (long)sizeof(head.elf) && strncmp(head.text, ELFMAG, SELFMAG) == 0;
		has_loader = is_elf && loadable_has_loader(fd, &head.elf);
		syscall(SYS_close, fd);
		if (is_elf || size < 0)
			return has_loader;
		head.text[size] = '\0';
		path = loadable_interpreter(head.text);
	}
	return false;
}
