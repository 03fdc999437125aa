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

// It moves the goroutine to a larger stack, while C has pointers into the old one.
//
//go:noinline
func grow() {
	var pad [4096]uint64
	pad[sink%4096] = sink
	sink += pad[sink%7]
}

//export callback
func callback() {
	grow()
	spin()
	C.c_inner()
}

func main() {
	C.c_outer()
}
