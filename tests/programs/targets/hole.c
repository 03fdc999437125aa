/* Spins under a large local that it never touches, until a page in the middle of that is mapped. */
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	char local[1 << 20];
	uintptr_t middle = ((uintptr_t)local + sizeof(local) / 2) & -(uintptr_t)getpagesize();
	unsigned char state = 0;

	while (!(state & 1)) {
		if (mincore((void *)middle, 1, &state))
			return 1;
		for (volatile int i = 0; i < 100000; i++)
			continue;
	}
	return 0;
}
