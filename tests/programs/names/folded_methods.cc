// Methods that a linker can fold, and that gcc describes by their plain name alone.
namespace
{
struct Till {
	static __attribute__((noipa)) void run()
	{
		for (volatile long i = 0; i < 30000000; i = i + 1)
			;
	}
};
struct Shelf {
	static __attribute__((noipa)) void run()
	{
		for (volatile long i = 0; i < 30000000; i = i + 1)
			;
	}
};
} // namespace

int main()
{
	Till::run();
	Shelf::run();
}
