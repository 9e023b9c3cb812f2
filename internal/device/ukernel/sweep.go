package ukernel

import (
	"unsafe"

	"github.com/infer/infer/tensor"
)

// Sweep is a product of float32 whose B alone must fit the cache: C = A·B, or C += A·B. It has scratch, so a thread
// should reuse one.
type Sweep struct {
	A, C       tensor.Matrix
	B          Strided // panels
	Accumulate bool
	// Ahead is what will be packed next. The tiles share out its prefetching.
	Ahead tensor.Matrix

	tile       Tile
	rows, edge []float32
}

// Run takes one tile's rows after another through all the panels, so that A and C are each passed once, in order.
func (s *Sweep) Run(e *Entry) {
	cols, depth, t := e.Cols(), s.A.Cols, &s.tile
	// Assembly checks no bounds, so check the far corners here.
	_, _ = s.A.Row(s.A.Rows-1), s.C.Row(s.A.Rows-1)
	_ = s.B.Data[(s.C.Cols-1)/cols*s.B.Stride+e.Bytes(depth)-1]

	tiles, whole := (s.A.Rows+len(e.Tiles)-1)/len(e.Tiles), s.C.Cols/cols
	ahead := newPrefetcher(s.Ahead, tiles*s.B.Count)
	t.Depth, t.Accumulate, t.PrefetchStep = depth, s.Accumulate, min(128*ahead.pieceBytes/e.Bytes(depth)+1, 64)
	for i, top := 0, 0; i < tiles; i++ {
		bottom := (i + 1) * s.A.Rows / tiles
		a, c, tile := s.spread(s.A.SliceRows(top, bottom)), s.C.SliceRows(top, bottom), e.Tiles[bottom-top-1]
		t.A, t.AStride, t.CStride = unsafe.Pointer(&a.Data[0]), 4*a.Stride, 4*c.Stride
		for panel := range whole {
			if panel < a.Rows && bottom+panel < s.A.Rows { // the next tile's rows, one with each panel
				prefetchRows(&s.A.Data[(bottom+panel)*s.A.Stride], 0, 1, 4*depth)
			}
			t.B, t.C, t.Prefetch = unsafe.Pointer(&s.B.Data[panel*s.B.Stride]), unsafe.Pointer(&c.Data[panel*cols]), ahead.next()
			tile(t)
		}
		if whole < s.B.Count {
			t.B, t.Prefetch = unsafe.Pointer(&s.B.Data[whole*s.B.Stride]), ahead.next()
			s.runAtEdge(tile, c.SliceCols(whole*cols, c.Cols), cols)
		}
		top = bottom
	}
}

// spread copies rows that would fall into the same few sets of the first-level cache.
func (s *Sweep) spread(a tensor.Matrix) tensor.Matrix {
	if !RowsCollide(a) {
		return a
	}
	spread := Scratch(&s.rows, a.Rows, a.Cols)
	copyRows(spread, a)
	return spread
}

// runAtEdge computes a part of C that is narrower than a tile.
func (s *Sweep) runAtEdge(tile TileFunc, c tensor.Matrix, cols int) {
	edge := Scratch(&s.edge, c.Rows, cols).SliceCols(0, c.Cols)
	if s.Accumulate {
		copyRows(edge, c)
	}
	s.tile.C, s.tile.CStride = unsafe.Pointer(&edge.Data[0]), 4*edge.Stride
	tile(&s.tile)
	copyRows(c, edge)
}

func copyRows(dst, src tensor.Matrix) {
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}

// RowsCollide says that a tile's rows would fall into the same few sets of the first-level cache.
func RowsCollide(a tensor.Matrix) bool { return a.Rows > 4 && 4*a.Stride%2048 == 0 }

// Scratch is a matrix whose rows do not collide, in a buffer that it replaces if that is too short.
func Scratch(buffer *[]float32, rows, cols int) tensor.Matrix {
	stride := SpreadStride(4*cols) / 4
	return tensor.Matrix{Data: Grow(buffer, rows*stride), Rows: rows, Cols: cols, Stride: stride}
}

// Grow returns n elements of a buffer, which it replaces if it is too short.
func Grow[T byte | float32 | Part](buffer *[]T, n int) []T {
	if len(*buffer) < n {
		*buffer = make([]T, n)
	}
	return (*buffer)[:n]
}

// Prefetch starts to bring a matrix into the cache, on x86. The hardware does not foresee short pieces of long rows.
func Prefetch(m tensor.Matrix) {
	if m.Rows > 0 && m.Cols > 0 {
		prefetchRows(&m.Data[0], 4*m.Stride, m.Rows, 4*m.Cols)
	}
}

// prefetcher cuts a matrix into a piece for each tile, so that memory is asked for it at an even rate.
type prefetcher struct {
	row, lastRow                    uintptr
	stride, piecesInRow, pieceBytes int
	piece                           int
}

func newPrefetcher(m tensor.Matrix, tiles int) prefetcher {
	if m.Stride == m.Cols {
		m.Rows, m.Cols = 1, m.Rows*m.Cols
	}
	first, pieces := uintptr(unsafe.Pointer(&m.Data[0])), max(tiles/m.Rows, 1)
	return prefetcher{
		row: first, lastRow: first + uintptr(4*m.Stride*(m.Rows-1)),
		stride: 4 * m.Stride, piecesInRow: pieces, pieceBytes: (4*m.Cols + pieces - 1) / pieces,
	}
}

func (p *prefetcher) next() uintptr {
	if p.piece == p.piecesInRow {
		p.row, p.piece = min(p.row+uintptr(p.stride), p.lastRow), 0
	}
	p.piece++
	return p.row + uintptr((p.piece-1)*p.pieceBytes)
}
