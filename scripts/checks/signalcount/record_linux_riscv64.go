package main

import (
	"log"
	"runtime"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const capacity = 1 << 20

// The handler writes the first two, and jumps to the third.
var (
	recorded  atomic.Int64
	addresses [capacity]uintptr
	goHandler uintptr
)

func recordingHandler() uintptr

type action struct{ handler, flags, mask uintptr }

func sigaction(signal unix.Signal, next *action) (before action) {
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&before)), unsafe.Sizeof(before.mask), 0, 0)
	if errno != 0 {
		log.Fatalf("sigaction of %v: %v", signal, errno)
	}
	return before
}

// startRecording puts the recording handler in front of Go's, for every signal that Go handles.
func startRecording() {
	const lastStandardSignal = 31
	goHandler = sigaction(unix.SIGSEGV, nil).handler
	for signal := unix.Signal(1); signal <= lastStandardSignal; signal++ {
		current := sigaction(signal, nil)
		if current.handler == goHandler {
			current.handler = recordingHandler()
			sigaction(signal, &current)
		}
	}
}

// tally is how many signals were handled, and how many of them interrupted each vector routine.
type tally struct {
	signals, inVectorCode int
	routines              map[string]int
}

func countSignals(work func()) tally {
	start := recorded.Load()
	work()
	t := tally{routines: map[string]int{}}
	for _, address := range addresses[start:recorded.Load()] {
		t.signals++
		_, routine, _ := strings.Cut(runtime.FuncForPC(address).Name(), "/internal/device/ukernel.")
		if strings.HasPrefix(routine, "rvv") {
			t.inVectorCode++
			t.routines[routine]++
		}
	}
	return t
}
