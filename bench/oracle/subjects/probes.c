/* Frames of many pages, of fixed and of varying size, which a compiler may touch one by one. */
#include <alloca.h>

#include "tests/programs/program.h"

/* Fills the stack with return addresses, which the frames below then cover. */
static FRAME long litter(long depth)
{
	char bytes[200];

	keep(bytes);
	return depth ? litter(depth - 1) ^ depth : 0;
}

static FRAME void few_pages(void)
{
	char bytes[9000];

	keep(bytes);
}

static FRAME void huge_leaf(void)
{
	char bytes[300 * 1024];

	keep(bytes);
}

static FRAME long huge_caller(long n)
{
	char bytes[200 * 1024];

	keep(bytes);
	huge_leaf();
	return litter(n) + n;
}

static FRAME long huge_and_aligned(long n)
{
	_Alignas(8192) char bytes[100 * 1024];

	keep(bytes);
	return litter(n) + n;
}

static FRAME long varying(long n)
{
	char bytes[n * 20000];

	keep(bytes);
	keep(alloca(n * 5000));
	return huge_caller(n) + n;
}

int main(void)
{
	litter(400);
	few_pages();
	return huge_caller(2) + huge_and_aligned(3) + varying(4) < 0;
}
