#include "tally.h"

[[gnu::cold, gnu::noinline]] static void complain(shop::Tally<long> &tally)
{
	tally.add(-1);
}

long shop::audit(int count)
{
	Tally<long> tally;

	tally.repeat(count, [&](int i) { return i ^ tally.last; });
	if (tally.sum == 77) {
		complain(tally);
		tally.add(count);
	}
	return tally.sum;
}
