// about: a bare library whose pages enforce BTI, called through a PLT that has landing pads
// build: gcc $CFLAGS $NO_CFI -mbranch-protection=pac-ret+leaf+b-key+bti -march=armv8.5-a -shared -fPIC -s -nostartfiles $PARTS/vendor.c -o libblob.so
// build: gcc $CFLAGS -mbranch-protection=pac-ret+leaf+b-key $SRC -L. -lblob -Wl,-z,pac-plt -o prog
// expect: _start;.*;main;render;draw;\[libblob.so\];\[libblob.so\];on_vertex
#include "../blob.c"
