// What a Go service does: JSON, gzip, garbage, channels, the clock and system calls, then a deep stack.
// Each part takes as many milliseconds of CPU time as the argument says.
package main

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

type order struct {
	Name  string
	Items map[string]int
}

var kept [4096]*order
var total int
var parts = []func(){serve, readClock, func() { descend(300) }}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func handle(number int, done chan bool) {
	text, _ := json.Marshal(order{strconv.Itoa(number), map[string]int{"tea": number, "cups": 2}})
	for i := 0; i < 50; i++ {
		total++
		json.Unmarshal(text, &kept[(number*50+i)%len(kept)])
	}
	packer := gzip.NewWriter(io.Discard)
	packer.Write(text)
	packer.Close()
	done <- true
}

func serve() {
	done := make(chan bool)
	for i := 0; i < 20; i++ {
		go handle(total, done)
		<-done
	}
	runtime.GC()
}

// The runtime moves to the thread's own stack to call the vDSO.
//
//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		total += time.Now().Nanosecond() & 1
	}
}

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		total = total*31 + i
	}
}

//go:noinline
func descend(depth int) {
	var padding [20]int
	padding[depth%20] = total
	if depth == 0 {
		spin()
	} else {
		descend(depth - 1)
	}
	total += padding[total&15]
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	for _, part := range parts {
		for end := cpuTime() + time.Duration(milliseconds)*time.Millisecond; cpuTime() < end; {
			part()
		}
	}
}
