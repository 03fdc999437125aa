/* What the test programs share. Built with $CFLAGS, every FRAME function has a frame of its own. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa, used))
#endif
#define INLINE static inline __attribute__((always_inline))

/* Enough CPU time for some hundreds of samples. */
#ifndef BUSY_MS
#define BUSY_MS 300
#endif

/* Makes the caller use the frame-pointer register like any other, unless built with -DKEEP_FP. */
INLINE void clobber_frame_pointer(void)
{
#if defined(__x86_64__) && !defined(KEEP_FP)
	__asm__ volatile("" ::: "rbp");
#endif
}

/* Keeps a local on the stack, without writing to it. */
INLINE void keep(void *local)
{
	__asm__ volatile("" : : "r"(local) : "memory");
}

#ifdef __arm__
/* The number goes in r7, which Thumb code may have as its frame pointer. */
INLINE void arm_system_call(long number, long first, void *second)
{
	register long r0 __asm__("r0") = first;
	register void *r1 __asm__("r1") = second;
	register long r2 __asm__("r2") = number;

	__asm__ volatile("mov ip, r7; mov r7, r2; svc 0; mov r7, ip"
			 : "+r"(r0)
			 : "r"(r1), "r"(r2)
			 : "ip", "memory");
}
#endif

/* The thread's CPU time. It goes straight to the kernel, so that it adds no frame to a sample. */
INLINE long cpu_ms(void)
{
	struct timespec now = { 0, 0 };
#ifdef __x86_64__
	long number = SYS_clock_gettime;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"((long)CLOCK_THREAD_CPUTIME_ID), "S"(&now)
			 : "rcx", "r11", "memory");
#elif defined(__i386__)
	long number = SYS_clock_gettime;

	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(CLOCK_THREAD_CPUTIME_ID), "c"(&now)
			 : "memory");
#elif defined(__arm__)
	arm_system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
#else
	register long clock __asm__("x0") = CLOCK_THREAD_CPUTIME_ID;
	register struct timespec *result __asm__("x1") = &now;
	register long number __asm__("x8") = SYS_clock_gettime;

	__asm__ volatile("svc 0" : "+r"(clock) : "r"(result), "r"(number) : "memory");
#endif
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Burns CPU time in its caller's frame, so a loaded machine gives as many samples as an idle one. */
INLINE void burn(long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;) {
		for (unsigned long i = 0, x = 1; i < 200000; i++) {
			x = x * 2654435761UL + 1;
			__asm__ volatile("" : "+r"(x));
		}
	}
	clobber_frame_pointer();
}

/* Ends the process, and likewise adds no frame to a sample. */
INLINE __attribute__((noreturn)) void quit(void)
{
#ifdef __x86_64__
	__asm__ volatile("syscall" : : "a"((long)SYS_exit_group), "D"(0L));
#elif defined(__i386__)
	__asm__ volatile("int $0x80" : : "a"(SYS_exit_group), "b"(0));
#elif defined(__arm__)
	arm_system_call(SYS_exit_group, 0, NULL);
#else
	register long status __asm__("x0") = 0;
	register long number __asm__("x8") = SYS_exit_group;

	__asm__ volatile("svc 0" : : "r"(status), "r"(number));
#endif
	__builtin_trap();
}

/* Tells the test that it may attach. */
static inline void ready(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
}
