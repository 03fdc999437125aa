/* Functions that a linker can fold. Each is called by a function that is named for it. */
#define CALLED __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define SPIN(code)                                 \
	for (volatile long i = 0; i < rounds; i++) \
	__asm__ volatile(code)
#define KEEP_FRAME() __asm__ volatile("")

extern volatile long rounds __attribute__((visibility("hidden")));
void distant(void);

#ifdef SECOND_UNIT
volatile long rounds = 30000000;
CALLED void distant(void)
{
	SPIN("");
}
#else
INLINE void in_first(void)
{
	SPIN("");
}
INLINE void in_second(void)
{
	SPIN("");
}

CALLED void first(void)
{
	in_first();
}
CALLED void second(void)
{
	in_second();
}
static CALLED void private(void)
{
	SPIN("");
}

CALLED void to_first(void)
{
	first();
	KEEP_FRAME();
}
CALLED void to_second(void)
{
	second();
	KEEP_FRAME();
}
CALLED void to_private(void)
{
	private();
	KEEP_FRAME();
}
CALLED void to_distant(void)
{
	distant();
	KEEP_FRAME();
}

void (*volatile pointer)(void) = second;
CALLED void by_pointer(void)
{
	pointer();
	KEEP_FRAME();
}

CALLED void single(void)
{
	SPIN("nop");
}
void single_alias(void) __attribute__((alias("single")));

int main(void)
{
	to_first();
	to_second();
	to_private();
	to_distant();
	by_pointer();
	single_alias();
	return 0;
}
#endif
