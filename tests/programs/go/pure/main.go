// Spends its time in a goroutine, in the vdso, on the system stack, and in a signal handler.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink uint64

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func spin() {
	for i := uint64(0); i < 200000; i++ {
		sink = sink*2654435761 + i
	}
}

//go:noinline
func clock() {
	for i := 0; i < 10000; i++ {
		time.Now()
	}
}

//go:noinline
func trace() {
	var callers [64]uintptr
	for i := 0; i < 500; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func signal() {
	for i := 0; i < 100; i++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
	}
}

//go:noinline
func descend(depth int, work func()) {
	if depth > 1 {
		descend(depth-1, work)
		return
	}
	for end := cpuTime() + 100*time.Millisecond; cpuTime() < end; {
		work()
	}
}

func main() {
	done := make(chan bool)
	go func() {
		for _, work := range []func(){spin, clock, trace, signal} {
			descend(20, work)
		}
		done <- true
	}()
	<-done
}
