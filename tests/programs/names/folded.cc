// Constructors, static functions and templates that a linker can fold.
#define CALLED __attribute__((noipa))
#define SPIN(code)                                         \
	for (volatile long i = 0; i < 30000000; i = i + 1) \
	__asm__ volatile(code)

struct Till {
	Till();
};
struct Shelf {
	Shelf();
};

#ifdef SECOND_UNIT
CALLED Till::Till()
{
	SPIN("");
}
CALLED Shelf::Shelf()
{
	SPIN("");
}
#else
static CALLED void scan(int)
{
	SPIN("");
}
template <typename T> CALLED void pack()
{
	SPIN("");
}

int main()
{
	Till till;
	Shelf shelf;
	scan(1);
	pack<int>();
	pack<long>();
}
#endif
