package parallel

import "sync/atomic"

// share is the range of iterations that one thread has yet to start. Its owner takes from the front, so that it
// walks memory in order; threads that have run out take from the back.
type share struct {
	bounds atomic.Uint64
	_      cacheLinePad
}

func packBounds(lo, hi int) uint64 { return uint64(lo)<<32 | uint64(hi) }

func unpackBounds(bounds uint64) (lo, hi int) { return int(bounds >> 32), int(uint32(bounds)) }

func (s *share) set(lo, hi int) { s.bounds.Store(packBounds(lo, hi)) }

func (s *share) takeFront(chunk int) (int, int) {
	for {
		bounds := s.bounds.Load()
		lo, hi := unpackBounds(bounds)
		cut := lo + halfInChunks(hi-lo, chunk)
		if lo == hi || s.bounds.CompareAndSwap(bounds, packBounds(cut, hi)) {
			return lo, cut
		}
	}
}

func (s *share) takeBack(chunk int) (int, int) {
	for {
		bounds := s.bounds.Load()
		lo, hi := unpackBounds(bounds)
		cut := hi - halfInChunks(hi-lo, chunk)
		if lo == hi || s.bounds.CompareAndSwap(bounds, packBounds(lo, cut)) {
			return cut, hi
		}
	}
}

func halfInChunks(n, chunk int) int { return min(max(n/2/chunk, 1)*chunk, n) }
