//go:build arm64 || (riscv64 && linux)

package ukernel

// transformInStages is for vectors that can part neighbours as they load. A stage writes the sums of neighbours and then
// their differences, and is the same for every bit of the size.
func transformInStages(stage func(dst, src *float32, pairs int), m *Math) transformFunc {
	return func(dst, src, spare []float32) {
		to, next := spare, dst
		for done := 1; done < len(dst); done *= 2 {
			stage(&to[0], &src[0], len(dst)/2)
			src, to, next = to, next, to
		}
		m.Scale(dst, src, transformGain(len(dst)))
	}
}
