// Grows new stacks along two chains of calls, and has goroutines preempted meanwhile.
package main

import (
	"runtime"
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func wide(depth int) int {
	var pad [64]int
	pad[depth&63] = depth
	if depth == 0 {
		return pad[3]
	}
	return wide(depth-1) + pad[depth&63]
}

//go:noinline
func narrow(depth int) int {
	if depth == 0 {
		return 0
	}
	return narrow(depth-1) + 1
}

//go:noinline
func first(done chan int) { done <- wide(200) }

//go:noinline
func second(done chan int) { done <- narrow(2000) }

func main() {
	done := make(chan int)
	for round := 0; cpuTime() < 400*time.Millisecond; round++ {
		go first(done)
		go second(done)
		if round%32 == 0 {
			runtime.GC()
		}
		<-done
		<-done
	}
}
