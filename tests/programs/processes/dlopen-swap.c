// about: two libraries with different frames take turns at one address
// build: gcc $CFLAGS -DWORK=first_work -DPAD=24 -shared -fPIC $PARTS/plugin.c -o libfirst.so
// build: gcc $CFLAGS -DWORK=second_work -DPAD=104 -shared -fPIC $PARTS/plugin.c -o libsecond.so
// build: gcc $CFLAGS $SRC -o prog
// expect: _start;.*;main;(use_first;use;entry;first_work|use_second;use;entry;second_work)
#include <dlfcn.h>

#include "program.h"

FRAME void use(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	((void (*)(long))dlsym(library, "entry"))(20);
	dlclose(library);
}

FRAME void use_first(void)
{
	use("./libfirst.so");
}

FRAME void use_second(void)
{
	use("./libsecond.so");
}

int main(void)
{
	for (int i = 0; i < 4; i++) {
		use_first();
		use_second();
	}
}
