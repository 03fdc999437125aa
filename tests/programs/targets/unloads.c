/*
 * unloads LIBRARY: prints the address of the mutex in parts/locked.c, and waits on that now and then
 * until its input ends. Then it unloads the library, and waits on other memory at that address.
 */
#include <dlfcn.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void wait_on(void *futex)
{
	syscall(SYS_futex, futex, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 20000000 });
}

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW);
	void *futex = ((void *(*)(void))dlsym(library, "library_mutex_address"))();
	void *page = (void *)((uintptr_t)futex & -(uintptr_t)getpagesize());

	printf("%p\n", futex);
	fflush(stdout);
	while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0))
		wait_on(futex);
	dlclose(library);
	if (mmap(page, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
		 -1, 0) != page)
		return 1;
	prctl(PR_SET_NAME, "unloaded");
	for (int i = 0; i < 3; i++)
		wait_on(futex);
	return 0;
}
