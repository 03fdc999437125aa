// Goroutines whose stacks move, and which change threads, while their calls are being timed.
package main

import (
	"sync"
	"time"
)

//go:noinline
func descend(depth int) int {
	var room [1024]byte
	room[depth] = byte(depth)
	if depth == 1 {
		time.Sleep(2 * time.Millisecond)
		return int(room[depth])
	}
	return descend(depth-1) + int(room[depth])
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			if descend(20) != 210 {
				panic("wrong sum")
			}
		}()
	}
	group.Wait()
}
