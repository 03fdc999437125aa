// about: brief processes on an overlay in their own mount and PID namespaces; outside, the path is a decoy's
// build: mkdir box layers && gcc $CFLAGS $SRC -o prog
// build: gcc $CFLAGS -O0 -Dbrief=decoy $KEEP_FP $SRC -o box/prog
// build: echo 'mount -t tmpfs none layers && cd layers && mkdir low up work && cp ../prog low && cd ..' >start
// build: echo 'mount -t overlay none -o lowerdir=layers/low,upperdir=layers/up,workdir=layers/work box' >>start
// build: echo 'for i in $(seq 40); do box/prog; done' >>start
// run: unshare --mount --pid --fork sh -e start
// expect: _start;.*;main;brief
#include "program.h"

FRAME void brief(void)
{
	burn(10);
}

int main(void)
{
	brief();
}
