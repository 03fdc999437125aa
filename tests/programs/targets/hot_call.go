// A hot call of a function that is too large to inline without a profile, from an inlined caller.
package main

var sink uint64

func mix(x uint64) uint64 { // begins mix
	for i := 0; i < 20; i++ {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
		x += x>>3 ^ x<<5 ^ x>>11 ^ x<<19
		x -= x>>4 ^ x<<6 ^ x>>12 ^ x<<20
		x += x>>5 ^ x<<7 ^ x>>13 ^ x<<21
		x -= x>>6 ^ x<<8 ^ x>>14 ^ x<<22
	}
	return x
}

func step(x uint64) uint64 { // begins step
	x++
	return mix(x) // the hot call
}

func main() { // begins main
	for i := 0; i < 3000000; i++ {
		sink += step(sink)
	}
}
