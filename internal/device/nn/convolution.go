package nn

import (
	"bytes"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

// Convolution is a linear layer on each token and its nearest neighbours, with zeros beyond the ends of a text.
type Convolution struct {
	Linear
	taps           int
	zeros, windows Rows // a single row; and for each token, its neighbourhood side by side
	from           []int
}

// Convolution loads a Conv1d that keeps the size of a row, and has an odd number of taps.
func (l Loader) Convolution(name string, size, taps int, activation Activation) *Convolution {
	// A checkpoint has each input's taps together, and a window has each tap's inputs together.
	stored := l.Values(name+".weight", size, size, taps)
	byTap := make([]float32, len(stored))
	for i, weight := range stored {
		output, input, tap := i/taps/size, i/taps%size, i%taps
		byTap[(output*taps+tap)*size+input] = weight
	}
	layer := Stored{
		Weight: tensor.Tensor{DType: tensor.F32, Shape: []int{size, taps * size}, Data: bytes.NewReader(offheap.AsBytes(byTap))},
		Bias:   l.Values(name+".bias", size),
	}
	return &Convolution{
		Linear: l.Linear("convolution", activation, layer), taps: taps,
		zeros: build(l, l.memory.Upload, tensor.NewMatrix(1, size)), windows: l.Rows(taps * size),
	}
}

// Windows returns the layer's input for each row of x.
func (c *Convolution) Windows(x Rows, batch *Batch) Rows {
	windows := c.windows.SliceRows(0, x.Rows)
	for tap := range c.taps {
		part, start := windows.SliceCols(tap*x.Cols, (tap+1)*x.Cols), 0
		for _, span := range batch.Spans {
			end := start + len(span.Tokens)
			c.shift(part.SliceRows(start, end), x.SliceRows(start, end), tap-c.taps/2)
			start = end
		}
	}
	return windows
}

// shift sets each row of out to the row of a text that lies at an offset from it.
func (c *Convolution) shift(out, text Rows, offset int) {
	lo := min(max(-offset, 0), text.Rows)
	hi := max(text.Rows-max(offset, 0), lo)
	c.copyRows(out.SliceRows(0, lo), c.zeros, 0, 0)
	c.copyRows(out.SliceRows(lo, hi), text, lo+offset, 1)
	c.copyRows(out.SliceRows(hi, text.Rows), c.zeros, 0, 0)
}

func (c *Convolution) copyRows(out, x Rows, first, step int) {
	if out.Rows == 0 {
		return
	}
	c.from = c.from[:0]
	for i := range out.Rows {
		c.from = append(c.from, first+i*step)
	}
	out.Memory.Gather(out, x, c.from)
}
