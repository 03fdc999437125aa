// about: a program that the dynamic linker is asked to run
// build: gcc $CFLAGS $SRC -o prog && ln -s $(ldd prog | grep -o "/[^ ]*/ld-[^ ]*") ld.so
// run: ./ld.so ./prog
// expect: _start;.*;main;outer;inner;spin
// end: root
#include "plain.c"
