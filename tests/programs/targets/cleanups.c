/* Unwinds through two frames with cleanups, as a cancelled thread does. Build with -fexceptions. */
#include "program.h"

#include <setjmp.h>
#include <unwind.h>

static jmp_buf caught;
static int cleanups;

static void count(int *unused)
{
	cleanups++;
}

static _Unwind_Reason_Code stop(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
				struct _Unwind_Exception *exception,
				struct _Unwind_Context *context, void *unused)
{
	if (cleanups == 2)
		longjmp(caught, 1);
	return _URC_NO_REASON;
}

FRAME void inner(void)
{
	static struct _Unwind_Exception exception;
	int guard __attribute__((cleanup(count))) = 0;

	_Unwind_ForcedUnwind(&exception, stop, NULL);
}

FRAME void outer(void)
{
	int guard __attribute__((cleanup(count))) = 0;

	inner();
}

int main(void)
{
	if (!setjmp(caught))
		outer();
	return cleanups != 2;
}
