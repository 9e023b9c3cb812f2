package nn

import (
	"bytes"
	"fmt"
	"io"

	"github.com/infer/infer/tensor"
)

// Transposed reads a linear layer with a bias, whose weight is stored as [inputs, outputs]. A source that has it the
// usual way round offers it as name.weight.T.
func (l Loader) Transposed(name string, outputs, inputs int) Stored {
	if l.Has(name + ".weight.T") {
		return Stored{Weight: l.tensor(name+".weight.T", outputs, inputs), Bias: l.Values(name+".bias", outputs)}
	}
	layer := Stored{Weight: l.tensor(name+".weight", inputs, outputs), Bias: l.Values(name+".bias", outputs)}
	if l.err == nil {
		layer.Weight, l.err = transpose(layer.Weight)
	}
	return layer
}

// transpose reads a band of rows at a time, so that it writes whole cache lines.
func transpose(t tensor.Tensor) (tensor.Tensor, error) {
	const bandRows = 32
	rows, cols, size := t.Shape[0], t.Shape[1], t.DType.Size()
	out, band := make([]byte, rows*cols*size), make([]byte, bandRows*cols*size)
	stored := io.NewSectionReader(t.Data, 0, int64(len(out)))
	for top := 0; top < rows; top += bandRows {
		height := min(bandRows, rows-top)
		_, err := io.ReadFull(stored, band[:height*cols*size])
		if err != nil {
			return tensor.Tensor{}, fmt.Errorf("reading weights: %w", err)
		}
		for col := range cols {
			for row := range height {
				copy(out[(col*rows+top+row)*size:][:size], band[(row*cols+col)*size:])
			}
		}
	}
	return tensor.Tensor{DType: t.DType, Shape: []int{cols, rows}, Data: bytes.NewReader(out)}, nil
}
