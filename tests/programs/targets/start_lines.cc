// Each function says on which line it begins. Its code is on later lines, as is its caller's.
static volatile long sink;

struct Worker {
	void member();
};

static inline __attribute__((always_inline)) void inner() // begins inner
{
	for (long i = 0; i < 100000000; i++)
		sink = sink + i;
}

template <int N> static inline __attribute__((always_inline)) void outer() // begins outer
{
	inner();
	sink = N;
}

__attribute__((noinline)) void Worker::member() // begins member
{
	outer<1>();
}

int main() // begins main
{
	Worker().member();
	return 0;
}
