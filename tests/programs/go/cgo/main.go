// Calls C, which calls back into Go, which calls C again. Each level takes some time.
package main

// #cgo CFLAGS: -O2 -fomit-frame-pointer -I${SRCDIR}/../..
// void c_outer(void);
// void c_inner(void);
import "C"

var sink uint64

//go:noinline
func spin() {
	for i := uint64(0); i < 60000000; i++ {
		sink = sink*2654435761 + i
	}
}

//export callback
func callback() {
	spin()
	C.c_inner()
}

func main() {
	C.c_outer()
}
