// Maps, interfaces, closures, reflection and the allocator, which works on the system stack.
// It stops itself for `oracle -s`, and needs no other thread from then on.
package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"sort"
	"syscall"
	_ "unsafe"
)

type shape interface{ area() float64 }

type square struct {
	Side    float64
	corners [24]int
}

func (s square) area() float64 { return s.Side * s.Side }

//go:linkname forbidPreemption runtime.procPin
func forbidPreemption() int

//go:noinline
func growStack(index int) byte {
	var bytes [100_000]byte

	bytes[index] = 1
	return bytes[index/2]
}

//go:noinline
func tally(count int) (total int) {
	shapes := map[string]shape{}
	var names []string

	defer func() { total += len(names) }()
	for i := 1; i <= count; i++ {
		each := square{Side: float64(i) * 1.5}
		shapes[fmt.Sprintf("a shape with an area of %g", each.area())] = each
	}
	for name := range shapes {
		names = append(names, name)
	}
	sort.Slice(names, func(i, j int) bool { return shapes[names[i]].area() < shapes[names[j]].area() })
	text, _ := json.Marshal(shapes)
	return len(text)
}

func stop(pid uintptr) {
	syscall.RawSyscall(syscall.SYS_TGKILL, pid, pid, uintptr(syscall.SIGSTOP))
}

func init() {
	runtime.LockOSThread()
}

func main() {
	pid := uintptr(syscall.Getpid())

	debug.SetGCPercent(-1)
	growStack(tally(1))
	forbidPreemption()
	stop(pid)
	tally(1) // answers any request for preemption that the other threads have left
	stop(pid)
	tally(4)
	syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
}
