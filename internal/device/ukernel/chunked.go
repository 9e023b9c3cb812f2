package ukernel

import "unsafe"

// chunkedProduct multiplies a storedLayout whose scales lie apart. It widens each chunk's scales once, for all the rows.
// The mins then make a small product of their own, with the sums of the activations' blocks. Chunks start at fixed
// depths, so each output is still one chain of sums.
type chunkedProduct struct {
	storedLayout
	widenScales func(dst *float32, src *byte, groups, blocks int)
	floatTiles  []TileFunc
	math        *Math
}

func (p *chunkedProduct) multiply(e *Entry, b *Block) {
	t := &b.tile
	if len(b.scales) < streams*p.scaleValues() {
		b.scales = make([]float32, streams*p.scaleValues())
	}
	t.AStride, t.Scales = b.A.Stride, unsafe.Pointer(&b.scales[0])
	whole, last := p.sizes(e, p.chunkDepth()), p.sizes(e, (b.Depth-1)%p.chunkDepth()+1)
	streamed := 0
	if b.A.Count == 1 && e.Wide != nil {
		streamed = p.stream(e, b, &whole, &last)
	}
	t.CStride = 4 * b.C.Stride
	for panel := streamed; panel < b.B.Count; panel++ {
		col := panel * p.Cols()
		if b.Destination.Rows > 1 {
			prefetchRows(&b.Destination.Data[col], 4*b.Destination.Stride, b.Destination.Rows, 4*p.Cols())
		}
		t.Accumulate = b.Accumulate
		weights, a := b.B.Data[panel*b.B.Stride:], b.A.Data
		for left := b.Depth; left > last.depth; left -= whole.depth {
			p.multiplyChunk(e, b, &whole, a, weights, col, unsafe.Pointer(&weights[whole.bytes]))
			weights, a = weights[whole.bytes:], a[whole.rowBytes:]
		}
		p.multiplyChunk(e, b, &last, a, weights, col, b.panelAfter(panel))
	}
}

// scaleValues is the room for a chunk's widened scales, and then its mins.
func (p *chunkedProduct) scaleValues() int { return 2 * chunkBlocks * p.Cols() }

// stream is multiplyWide for chunks.
func (p *chunkedProduct) stream(e *Entry, b *Block, whole, last *chunkSizes) (panels int) {
	t, apart := &b.tile, b.B.Count/streams
	t.BStride, t.CStride = apart*b.B.Stride, 4*apart*p.Cols()
	for panel := range apart {
		weights, a, accumulate := b.B.Data[panel*b.B.Stride:], b.A.Data, b.Accumulate
		for left := b.Depth; left > 0; left -= whole.depth {
			size := whole
			if left == last.depth {
				size = last
			}
			for i := range streams {
				t.Accumulate = accumulate
				p.openChunk(b, size, b.scales[i*p.scaleValues():], a, weights[i*t.BStride:], (panel+i*apart)*p.Cols())
			}
			t.A, t.B, t.C = unsafe.Pointer(&a[0]), unsafe.Pointer(&weights[size.levelsAt]), unsafe.Pointer(&b.C.Data[panel*p.Cols()])
			t.Depth = size.depth
			e.Wide(t)
			weights, a, accumulate = weights[size.bytes:], a[size.rowBytes:], true
		}
	}
	return apart * streams
}

// chunkSizes are worked out once for a block, since a single row's chunk takes only some hundred nanoseconds.
type chunkSizes struct {
	depth, blocks, headers, blocksInGroup int
	bytes, levelsAt, rowBytes             int
}

func (p *chunkedProduct) sizes(e *Entry, depth int) chunkSizes {
	return chunkSizes{
		depth: depth, blocks: depth / p.levels.depth, headers: p.headers(depth), blocksInGroup: p.blocksInGroup(),
		bytes: p.Bytes(depth), levelsAt: p.headers(depth) * p.headerBytes(), rowBytes: e.RowBytes(depth),
	}
}

func (p *chunkedProduct) multiplyChunk(e *Entry, b *Block, size *chunkSizes, a, weights []byte, col int, next unsafe.Pointer) {
	p.openChunk(b, size, b.scales, a, weights, col)
	b.tile.B, b.tile.Depth = unsafe.Pointer(&weights[size.levelsAt]), size.depth
	b.runDown(e.Tiles, a, col, next, size.bytes)
}

// openChunk widens a chunk's scales, and adds the product of any mins.
func (p *chunkedProduct) openChunk(b *Block, size *chunkSizes, widened []float32, a, weights []byte, col int) {
	p.widenScales(&widened[0], &weights[0], size.headers, size.blocksInGroup)
	if !p.kind.HasMins {
		return
	}
	t, count := &b.tile, size.blocks*p.levels.cols
	scales, mins := widened[:count], widened[count:2*count]
	// This gives back what was taken from the levels. The sums make up for the division.
	p.math.Scale(mins, mins, 1.0/levelShift)
	p.math.Add(mins, mins, scales)
	t.B, t.Depth = unsafe.Pointer(&mins[0]), size.blocks
	b.runDown(p.floatTiles, a[size.blocks*QuantBlockBytes:], col, t.B, 0)
}

// runDown adds one panel's product to every row, while the tiles share out the prefetching of about as many bytes as it has.
func (b *Block) runDown(byHeight []TileFunc, a []byte, col int, next unsafe.Pointer, nextBytes int) {
	t, rows := &b.tile, b.A.Count
	tiles := (rows + len(byHeight) - 1) / len(byHeight)
	t.PrefetchStep = 0 // a lone tile's own stream runs on into what comes next
	if tiles > 1 && nextBytes > 0 {
		t.PrefetchStep = 160/tiles + 1 // the step is for 128 bytes of levels, which come with up to 32 of headers
	}
	for i, top := 0, 0; i < tiles; i++ {
		bottom := (i + 1) * rows / tiles
		t.A, t.C = unsafe.Pointer(&a[top*b.A.Stride]), unsafe.Pointer(&b.C.Data[top*b.C.Stride+col])
		t.Prefetch = uintptr(next) + uintptr(i*nextBytes/tiles)
		byHeight[bottom-top-1](t)
		top = bottom
	}
	t.Accumulate = true
}
