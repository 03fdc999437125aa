/* Calls through libffi, which makes frames by hand, and is called back through its closures. */
#include <ffi.h>

#include "tests/programs/program.h"

#define COUNT 9 /* more arguments than there are registers for */

typedef long (*adder)(long, long, long, long, long, long, long, long, long);

static FRAME long add(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
	return a + b + c + d + e + f + g + h + i;
}

static FRAME void forward(ffi_cif *signature, void *result, void **arguments, void *function)
{
	ffi_call(signature, FFI_FN(function), result, arguments);
	keep(result);
}

int main(void)
{
	void *code;
	ffi_closure *closure = ffi_closure_alloc(sizeof(*closure), &code);
	ffi_type *types[COUNT];
	ffi_cif signature;
	long total = 0;

	for (int i = 0; i < COUNT; i++)
		types[i] = &ffi_type_slong;
	if (!closure ||
	    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, COUNT, &ffi_type_slong, types) != FFI_OK ||
	    ffi_prep_closure_loc(closure, &signature, forward, add, code) != FFI_OK)
		return 1;
	for (long i = 0; i < 4; i++)
		total += ((adder)code)(i, 1, 1, 1, 1, 1, 1, 1, 1);
	return total != 38;
}
