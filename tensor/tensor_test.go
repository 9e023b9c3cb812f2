package tensor

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestFloat32s(t *testing.T) {
	want := []float32{1, -2, 0.5, 3, 0, 96}
	for _, dtype := range []DType{F32, F16, BF16} {
		stored := Tensor{DType: dtype, Shape: []int{2, 3}, Data: bytes.NewReader(dtype.Append(nil, want))}
		if got, err := stored.Float32s(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: got %v, %v", dtype, got, err)
		}
		stored.Shape = []int{7}
		if _, err := stored.Float32s(); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%v with too little data: got %v", dtype, err)
		}
	}
}

func TestMatrixViewsShareValues(t *testing.T) {
	m := NewMatrix(3, 4)
	corner := m.SliceCols(2, 4).SliceRows(1, 3)
	copy(corner.Row(0), []float32{1, 2, 9})
	copy(corner.Row(1), []float32{3, 4, 9})
	_ = append(m.Row(0), 9)
	if want := []float32{0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4}; !slices.Equal(m.Data, want) {
		t.Errorf("got %v, want %v", m.Data, want)
	}
	if empty := corner.SliceRows(2, 2); empty.Rows != 0 || empty.Cols != 2 {
		t.Errorf("the view after the last row is %d×%d", empty.Rows, empty.Cols)
	}
}
