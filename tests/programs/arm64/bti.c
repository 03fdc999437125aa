// about: a bare library whose pages enforce BTI, and leaves that sign with the other key
// build: gcc $CFLAGS $NO_CFI -mbranch-protection=pac-ret+leaf+b-key+bti -march=armv8.5-a -shared -fPIC -s -nostartfiles $PARTS/vendor.c -o libblob.so
// build: gcc $CFLAGS -mbranch-protection=pac-ret+leaf+b-key $SRC -L. -lblob -o prog
// expect: _start;.*;main;render;draw;\[libblob.so\];\[libblob.so\];on_vertex
#include "../blob.c"
