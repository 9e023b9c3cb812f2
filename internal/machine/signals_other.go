//go:build !linux || !riscv64

package machine

// VectorsGuarded says whether signals are kept away from vector code, which only old RISC-V kernels need.
func VectorsGuarded() bool { return false }

// HeldSignals undoes one call of HoldSignals.
type HeldSignals struct{}

// HoldSignals keeps signals from the calling goroutine until Release, where vectors are guarded.
func HoldSignals() HeldSignals { return HeldSignals{} }

// Release must be called by the goroutine that holds the signals.
func (HeldSignals) Release() {}
