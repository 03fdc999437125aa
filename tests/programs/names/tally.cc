#include "tally.h"

int main(int argc, char **)
{
	shop::Tally<long> tally;
	auto apart = [&](int count) __attribute__((noinline))
	{
		tally.repeat(count, [](int i) { return i * 3L; });
	};

	apart(argc);
	tally.repeat(argc * 5, [&](int i) { return shop::audit(i) + tally.sum; });
	return tally.sum == 1;
}
