#include "modules/process_memory.h"

#include <sys/uio.h>

size_t process_memory_read(uint32_t tid, uint64_t address, void *to, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address. */
	const struct iovec local = { to, size }, remote = { (void *)address, size };
	ssize_t got = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);

	return MAX(got, 0);
}
