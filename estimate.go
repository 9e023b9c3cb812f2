package infer

import (
	"time"

	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

// Estimate guesses, to within a factor of two or three, how long the model takes to read one number of tokens and
// then write another. On a CPU it times a small product to find out; on a GPU it goes by the kind, and is rougher.
func (m *Model) Estimate(read, written int) time.Duration {
	const bytesPerSecondAndThread, busyThreads = 15e9, 4
	if m.plan.Sentence.Static {
		return time.Duration(read) * time.Microsecond // it only looks tokens up
	}
	e := m.engine
	if e.gpu != nil {
		return e.gpu.Estimate(m.info.Parameters, read, written)
	}
	perToken := 2 * float64(m.info.Parameters) / e.flopsPerSecond()
	perPass := float64(m.residentBytes()) / (bytesPerSecondAndThread * float64(min(e.Threads(), busyThreads)))
	return time.Duration((float64(read)*perToken + float64(written)*max(perToken, perPass)) * float64(time.Second))
}

func (e *Engine) flopsPerSecond() float64 {
	const rows, size, tries = 24, 128, 3 // too few columns to be shared out, so this is one thread's rate
	product := kernels.Product{Out: tensor.NewMatrix(rows, 32), A: tensor.NewMatrix(rows, size), B: tensor.NewMatrix(size, 32)}
	best := time.Hour
	// A coarse clock can read 0 for many products, so each try lasts until the clock has moved.
	for start, products, done := time.Now(), 1, 0; done <= tries; products++ {
		_ = e.host.Kernels.BatchMatMul(product) // its shapes are right
		elapsed := time.Since(start)
		if elapsed == 0 {
			continue
		}
		if done > 0 { // the first began between two ticks
			best = min(best, elapsed/time.Duration(products))
		}
		start, products, done = time.Now(), 0, done+1
	}
	return 2 * rows * size * 32 / best.Seconds() * float64(min(e.Threads(), DetectCPU().CPUs))
}
