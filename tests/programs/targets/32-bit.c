/* A program for 32-bit x86 or Arm, which needs no C library. */

static __attribute__((noinline)) void spin(void)
{
	for (volatile unsigned i = 0; i < 5000000; i++)
		continue;
}

void _start(void)
{
	spin();
#ifdef __arm__
	__asm__ volatile("mov r0, #0; mov r7, #1; svc #0");
#else
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
#endif
}
