/* gcc merges the two static functions, and keeps both symbols. The third has a mere alias. */
#define CALLED __attribute__((noinline))
#define SPIN(factor)                              \
	for (unsigned long i = 0; i < count; i++) \
	sum = sum * (factor) + i % 7

volatile unsigned long rounds = 20000000, result;

static CALLED unsigned long first(unsigned long count, unsigned long sum)
{
	SPIN(31);
	return sum;
}
static CALLED unsigned long second(unsigned long count, unsigned long sum)
{
	SPIN(31);
	return sum;
}
static CALLED unsigned long single(unsigned long count, unsigned long sum)
{
	SPIN(33);
	return sum;
}
static unsigned long single_alias(unsigned long, unsigned long) __attribute__((alias("single")));

CALLED void to_first(void)
{
	result = first(rounds, result);
}
CALLED void to_second(void)
{
	result = second(rounds, result) + 1;
}

int main(void)
{
	to_first();
	to_second();
	result = single(rounds, result);
	result = single_alias(rounds, result);
	return 0;
}
