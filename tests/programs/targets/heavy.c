/* Works under a stack of KIB kibibytes: for MS of CPU time once its input ends, or else for good. */
#include <alloca.h>
#include <string.h>

#include "program.h"

FRAME void work(long ms)
{
	burn(ms);
}

FRAME void hoard(size_t bytes, long ms)
{
	keep(memset(alloca(bytes), 1, bytes));
	work(ms);
}

int main(int argc, char **argv)
{
	ready();
	if (argc > 2)
		getchar();
	hoard(1024 * atol(argv[1]), argc > 2 ? atol(argv[2]) : 1L << 40);
}
