// about: children that work on their parent's stack, and then exec a program that lives 5 ms
// build: gcc $CFLAGS $SRC -o prog && gcc $CFLAGS -no-pie -Dbefore_exec=decoy $SRC -o next
// expect: _start;.*;main;(spawn;before_exec|after_exec)
#include <sys/wait.h>

#include "program.h"

FRAME void before_exec(void)
{
	burn(5);
}

FRAME void after_exec(void)
{
	burn(5);
}

FRAME void spawn(void)
{
	if (vfork() == 0) {
		before_exec(); // NOLINT(clang-analyzer-unix.Vfork): the samples are to fall here
		execl("./next", "next", "child", NULL);
		_exit(1);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		after_exec();
	for (int i = 0; argc == 1 && i < 25; i++)
		spawn();
}
