package machine

import (
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

var vectorsGuarded bool

// GuardVectors keeps signals away from vector code, from now on. It is for a package's init function.
//
// Our own vector code runs under HoldSignals. Go's string routines use vectors on any thread, so this also stops the
// signal by which Go preempts a goroutine; goroutines still yield at function calls.
func GuardVectors() {
	vectorsGuarded = true
	signal.Ignore(unix.SIGURG)
}

// VectorsGuarded says whether GuardVectors has been called.
func VectorsGuarded() bool { return vectorsGuarded }

// signalSet has bit n-1 for signal n.
type signalSet uint64

// neverHeld are the faults, which cannot wait, and the signal by which syscall.Setuid and its like reach every thread.
// That one comes only while all goroutines are stopped, and its sender waits for it.
const neverHeld signalSet = (1<<unix.SIGILL | 1<<unix.SIGTRAP | 1<<unix.SIGBUS | 1<<unix.SIGFPE | 1<<unix.SIGSEGV |
	1<<unix.SIGSYS | 1<<allThreadsSignal) >> 1

const allThreadsSignal = 33

// HeldSignals undoes one call of HoldSignals.
type HeldSignals struct{ before signalSet }

// HoldSignals keeps signals from the calling goroutine until Release, where vectors are guarded. Those for the process
// go to another thread meanwhile. Calls may nest.
func HoldSignals() HeldSignals {
	if !vectorsGuarded {
		return HeldSignals{}
	}
	runtime.LockOSThread()
	return HeldSignals{changeMask(unix.SIG_BLOCK, ^neverHeld)}
}

// Release must be called by the goroutine that holds the signals.
func (h HeldSignals) Release() {
	if vectorsGuarded {
		changeMask(unix.SIG_SETMASK, h.before)
		runtime.UnlockOSThread()
	}
}

// changeMask cannot fail: its arguments are always valid.
func changeMask(how uintptr, set signalSet) (before signalSet) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGPROCMASK, how,
		uintptr(unsafe.Pointer(&set)), uintptr(unsafe.Pointer(&before)), unsafe.Sizeof(set), 0, 0)
	return before
}
