// Instances of a template that are not exported, and that a linker can fold.
#if __has_attribute(noipa)
#define CALLED __attribute__((noipa))
#else
#define CALLED __attribute__((noinline))
#endif

template <typename T> static CALLED void pack()
{
	for (volatile long i = 0; i < 30000000; i = i + 1)
		;
}

template <typename T> static CALLED void scan()
{
	for (volatile long i = 0; i < 30000001; i = i + 1)
		;
}

void distant();

#ifdef SECOND_UNIT
void distant()
{
	scan<char>();
	__asm__ volatile("");
}
#else
int main()
{
	pack<int>();
	pack<char>();
	scan<int>();
	distant();
}
#endif
