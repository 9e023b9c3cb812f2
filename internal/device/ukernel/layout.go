package ukernel

import "github.com/infer/infer/tensor"

// Layout is how a panel holds weights. A panel is Cols columns of B at every depth: that is, Cols rows of a linear
// layer's weight matrix, in the order that a tile reads them.
type Layout interface {
	Cols() int
	// Bytes is the size of a panel of that depth. At multiples of the entry's DepthStep it is also the offset of that depth.
	Bytes(depth int) int
	// Source is the element type that Pack takes.
	Source() tensor.DType
	// Pack fills the first rows.Count columns of a panel, each from one row. The others are unspecified.
	Pack(panel []byte, rows Strided, depth int, spill *Spill)
	// Column reads one column back, for embeddings.
	Column(dst []float32, panel []byte, col int)
}

// plainLayout keeps weights as they are stored, as [depth/group][cols][group].
type plainLayout struct {
	dtype       tensor.DType
	cols, group int
	// transpose, if not nil, packs eight rows by blocks of 32 bytes each; dstStride is between steps of a group.
	transpose func(dst *byte, dstStride int, src *byte, srcStride, blocks int)
}

func (l plainLayout) Cols() int { return l.cols }

func (l plainLayout) Source() tensor.DType { return l.dtype }

func (l plainLayout) Bytes(depth int) int {
	return (depth + l.group - 1) / l.group * l.group * l.cols * l.dtype.Size()
}

func (l plainLayout) Pack(panel []byte, rows Strided, depth int, _ *Spill) {
	const blockRows, blockBytes = 8, 32
	const runBytes = 256 // of each row at a time, so that the panel's lines are filled while they are in the first-level cache
	cell, rowBytes := l.group*l.dtype.Size(), depth*l.dtype.Size()
	panel = panel[:l.Bytes(depth)]
	doneRows, doneBytes := rows.Count/blockRows*blockRows, rowBytes/blockBytes*blockBytes
	if l.transpose == nil {
		doneBytes = 0
	}
	for from := 0; from < doneBytes; from += runBytes {
		run := min(runBytes, doneBytes-from)
		for row := 0; row < doneRows; row += blockRows {
			src := rows.Data[row*rows.Stride+from:][:(blockRows-1)*rows.Stride+run]
			l.transpose(&panel[from*l.cols+row*cell], l.cols*cell, &src[0], rows.Stride, run/blockBytes)
		}
	}
	for col := range rows.Count {
		from := 0
		if col < doneRows {
			from = doneBytes
		}
		if from < rowBytes {
			scatter(panel[from*l.cols+col*cell:], l.cols*cell, rows.Data[col*rows.Stride:][from:rowBytes], cell)
		}
	}
}

// scatter copies cells of 2 or 4 bytes to places stride apart. A last half cell is filled up with zeros.
func scatter(dst []byte, stride int, src []byte, cell int) {
	at := 0
	for ; cell == 4 && len(src) >= 4; src, at = src[4:], at+stride {
		*(*[4]byte)(dst[at:]) = [4]byte(src)
	}
	for ; len(src) >= 2; src, at = src[2:], at+stride {
		*(*[2]byte)(dst[at:]) = [2]byte(src)
		if cell == 4 {
			*(*[2]byte)(dst[at+2:]) = [2]byte{}
		}
	}
}

func (l plainLayout) Column(dst []float32, panel []byte, col int) {
	// Gathering first lets the scattered reads overlap, and decodes in runs.
	var gathered [4 * DepthAlign]byte
	cell := l.group * l.dtype.Size()
	for len(dst) > 0 {
		n := min(len(dst), DepthAlign)
		for i := 0; i < n*l.dtype.Size(); i += cell {
			if at := i*l.cols + col*cell; cell == 4 {
				*(*[4]byte)(gathered[i:]) = [4]byte(panel[at:])
			} else {
				*(*[2]byte)(gathered[i:]) = [2]byte(panel[at:])
			}
		}
		l.dtype.Decode(dst[:n], gathered[:])
		dst, panel = dst[n:], panel[l.Bytes(n):]
	}
}
