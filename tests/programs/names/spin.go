// Counts in a function that the compiler inlines.
package main

var total int

func step(i int) {
	total += i * i
}

//go:noinline
func spin() {
	for i := 0; i < 1000; i++ {
		step(i)
	}
}

func main() {
	spin()
}
