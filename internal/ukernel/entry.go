package ukernel

import (
	"unsafe"

	"github.com/infer/infer/tensor"
)

// Entry multiplies one format on one instruction set.
type Entry struct {
	Layout
	// Tiles[r-1] computes r rows of one panel.
	Tiles []TileFunc
	// Wide, if not nil, computes one row of WidePanels panels: a single panel has too few sums to hide their latency.
	Wide       TileFunc
	WidePanels int
	// Activations is nil where the tiles read rows of float32 as they are.
	Activations Activations

	// compact, if not nil, gives the same bits from a compactLayout.
	compact *Entry
	// A compact entry decodes a panel once for many rows: expanding is its tallest tile, but also writes the panel out
	// for the tiles of plain.
	expanding TileFunc
	plain     *Entry
}

// AtDepth is the entry to pack and multiply weights of a depth with.
func (e *Entry) AtDepth(depth int) *Entry {
	if e.compact != nil && depth%DepthAlign == 0 {
		return e.compact
	}
	return e
}

// Activations is the form that rows of A take before tiles read them.
type Activations interface {
	// Bytes is the size of a row of that depth.
	Bytes(depth int) int
	Prepare(dst []byte, row []float32)
}

// DepthAlign divides every depth at which a product may be cut into blocks.
const DepthAlign = 64

// TileFunc is a micro-kernel. For its own count of rows and columns, it computes
//
//	C[i][j] = (C[i][j] if Accumulate, else 0) + A[i][0]·B[0][j] + A[i][1]·B[1][j] + ...
//
// as one chain from left to right, with the same instructions in every tile of an entry. That is why results do not
// depend on blocking, batching or threads. With quantised weights, a term is a block's exact integer dot product
// times its two scales. A tile reads Depth steps of its rows and panels (rounded up to a whole pair or block), writes
// only its part of C, and needs no more alignment than the elements' own.
type TileFunc func(*Tile)

// Tile is the arguments of a micro-kernel. Strides are in bytes.
type Tile struct {
	A       unsafe.Pointer
	AStride int // between rows
	B       unsafe.Pointer
	BStride int // between panels
	C       unsafe.Pointer
	CStride int // between rows
	Depth   int // at least 1
	// Prefetch is a hint: memory to fetch from here on, PrefetchStep bytes for every 128 of B. It may be any address.
	Prefetch     uintptr
	PrefetchStep int
	Accumulate   bool
	Expanded     unsafe.Pointer // room for B in the plain layout
}

// Strided is Count runs of bytes that start Stride apart: rows of activations, or panels of weights.
type Strided struct {
	Data          []byte
	Stride, Count int
}

// RowsOf views a matrix as rows of activations.
func RowsOf(m tensor.Matrix) Strided {
	return Strided{unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(m.Data))), 4*len(m.Data)), 4 * m.Stride, m.Rows}
}

// Slice keeps the runs from lo up to hi, and drops the first skip bytes of each.
func (s Strided) Slice(lo, hi, skip int) Strided {
	return Strided{s.Data[lo*s.Stride+skip:], s.Stride, hi - lo}
}

// SpreadStride is the stride for runs of that many bytes: an odd number of cache lines, so that the runs spread over
// all sets of a cache.
func SpreadStride(bytes int) int { return ((bytes+63)/64 | 1) * 64 }

// Block is a product small enough for the caches: C = A·B, or C += A·B.
type Block struct {
	A, B       Strided
	C          tensor.Matrix // with room for whole panels in each row
	Depth      int
	Accumulate bool
	// Next is the panel that will be needed after this block, if known.
	Next []byte
	// Ahead, if it has rows, is prefetched in place of panels: what will be packed next, when B is freshly packed.
	Ahead tensor.Matrix
	// Destination, if it has rows, is where C will go. Each tile's part of it is prefetched while the tile runs.
	Destination tensor.Matrix

	tile     Tile // here, so that passing it to a micro-kernel does not allocate
	expanded []byte
}

// Multiply covers a block with tiles. Each panel meets every row while it is in the cache, and meanwhile the tiles
// share out the prefetching of the next.
func (e *Entry) Multiply(b *Block) {
	cols, rows, panelBytes := e.Cols(), b.A.Count, e.Bytes(b.Depth)
	// Assembly checks no bounds, so check the far corners here.
	_ = b.A.Data[(rows-1)*b.A.Stride+e.RowBytes(b.Depth)-1]
	_ = b.B.Data[(b.B.Count-1)*b.B.Stride+panelBytes-1]
	_ = b.C.Data[(rows-1)*b.C.Stride+b.B.Count*cols-1]

	t := &b.tile
	t.AStride, t.BStride, t.CStride, t.Depth, t.Accumulate = b.A.Stride, b.B.Stride, 4*b.C.Stride, b.Depth, b.Accumulate
	run := func(tile TileFunc, row, height, panel int) {
		if d := &b.Destination; d.Rows > 1 {
			prefetchRows(&d.Data[row*d.Stride+panel*cols], 4*d.Stride, height, 4*cols)
		}
		t.A, t.C = unsafe.Pointer(&b.A.Data[row*b.A.Stride]), unsafe.Pointer(&b.C.Data[row*b.C.Stride+panel*cols])
		tile(t)
	}

	panel := 0
	for ; rows == 1 && e.Wide != nil && panel+e.WidePanels <= b.B.Count; panel += e.WidePanels {
		t.B = unsafe.Pointer(&b.B.Data[panel*b.B.Stride])
		run(e.Wide, 0, 1, panel)
	}
	byHeight, top := e.Tiles, 0
	if e.expanding != nil && rows > len(e.Tiles) {
		byHeight, top = e.plain.Tiles, len(e.Tiles)
		t.Expanded = b.roomToExpand(e.plain.Bytes(b.Depth))
	}
	// Tiles of nearly equal height leave no thin, slow one at the edge.
	tiles := (rows - top + len(byHeight) - 1) / len(byHeight)
	height, taller, prefetchShare := (rows-top)/tiles, (rows-top)%tiles, panelBytes/tiles
	if t.PrefetchStep = (128 + tiles - 1) / tiles; top > 0 {
		t.PrefetchStep = (96 + tiles) / tiles
	} else if tiles == 1 {
		t.PrefetchStep = 0 // a lone tile's own stream runs on into the next panel
	}
	for ; panel < b.B.Count; panel++ {
		next := b.B.Data[min(panel+1, b.B.Count-1)*b.B.Stride:]
		if panel == b.B.Count-1 && len(b.Next) > 0 {
			next = b.Next
		}
		if t.B = unsafe.Pointer(&b.B.Data[panel*b.B.Stride]); top > 0 {
			run(e.expanding, 0, top, panel)
			t.B = t.Expanded
		}
		for i, row := 0, top; i < tiles; i++ {
			h := height
			if i < taller {
				h++
			}
			t.Prefetch = uintptr(unsafe.Pointer(&next[0])) + uintptr(i*prefetchShare)
			if b.Ahead.Rows > 0 {
				b.aimAhead(panel*tiles+i, b.B.Count*tiles, panelBytes)
			}
			run(byHeight[h-1], row, h, panel)
			row += h
		}
	}
}

func (b *Block) roomToExpand(bytes int) unsafe.Pointer {
	const pageBytes = 4 << 10 // Go aligns buffers of whole pages
	if len(b.expanded) < bytes {
		b.expanded = make([]byte, (bytes+pageBytes-1)/pageBytes*pageBytes)
	}
	return unsafe.Pointer(&b.expanded[0])
}

// aimAhead gives one of a block's tiles its share of Ahead: a row, or several if they have no gap between them.
func (b *Block) aimAhead(tile, tiles, panelBytes int) {
	rows := 1
	if b.Ahead.Stride == b.Ahead.Cols {
		rows = (b.Ahead.Rows + tiles - 1) / tiles
	}
	b.tile.Prefetch = uintptr(unsafe.Pointer(&b.Ahead.Data[min(tile*rows, b.Ahead.Rows-1)*b.Ahead.Stride]))
	b.tile.PrefetchStep = min(128*4*rows*b.Ahead.Cols/panelBytes+1, 64)
}

// RowBytes is the size of a row of activations as the tiles read it.
func (e *Entry) RowBytes(depth int) int {
	if e.Activations == nil {
		return 4 * depth
	}
	return e.Activations.Bytes(depth)
}
