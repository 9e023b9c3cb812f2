package tensor

// Matrix is a view of float32 values, row by row. Copies of it share the values.
type Matrix struct {
	Data       []float32
	Rows, Cols int
	// Stride is the distance in Data from one row to the next, at least Cols.
	Stride int
}

// NewMatrix allocates a matrix of zeros with no gap between its rows.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{Data: make([]float32, rows*cols), Rows: rows, Cols: cols, Stride: cols}
}

// Row is a view of row i.
func (m Matrix) Row(i int) []float32 {
	start := i * m.Stride
	return m.Data[start : start+m.Cols : start+m.Cols]
}

// SliceRows is a view of the rows from lo up to hi.
func (m Matrix) SliceRows(lo, hi int) Matrix {
	return Matrix{Data: m.Data[min(lo*m.Stride, len(m.Data)):], Rows: hi - lo, Cols: m.Cols, Stride: m.Stride}
}

// SliceCols is a view of the columns from lo up to hi.
func (m Matrix) SliceCols(lo, hi int) Matrix {
	return Matrix{Data: m.Data[min(lo, len(m.Data)):], Rows: m.Rows, Cols: hi - lo, Stride: m.Stride}
}
