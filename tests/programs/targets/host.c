/*
 * Obeys lines on its input, and answers each with its PID. Between lines it works in the last
 * library that it loaded.
 *
 *     load PATH   loads a build of parts/plugin.c
 *     unload      unloads the last one
 *     churn       maps code until the kernel's ring of such records must be full
 */
#include <dlfcn.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "program.h"

static void *library;

static void obey(const char *line)
{
	if (strncmp(line, "load ", 5) == 0 && !(library = dlopen(line + 5, RTLD_NOW)))
		exit(1);
	if (strcmp(line, "unload") == 0 && library) {
		dlclose(library);
		library = NULL;
	}
	for (int i = 0; strcmp(line, "churn") == 0 && i < 40000; i++)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

int main(void)
{
	char line[256];

	setvbuf(stdin, NULL, _IONBF, 0);
	ready();
	for (;;) {
		while (library && poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) == 0)
			((void (*)(long))dlsym(library, "entry"))(5);
		if (scanf("%255[^\n]%*c", line) != 1)
			return 0;
		obey(line);
		ready();
	}
}
