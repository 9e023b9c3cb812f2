package ukernel

// PackDense cuts the rows of a B that is so many columns wide into panels of an F32 or F16 entry, and fills the last
// panel up with zeros.
func (t *Table) PackDense(e *Entry, panels, rows Strided, width int) {
	stepBytes, rowBytes := e.Bytes(1), width*e.Source().Size()
	whole := rowBytes / stepBytes
	_ = panels.Data[(panels.Count-1)*panels.Stride+rows.Count*stepBytes-1]
	if t.spreadRow == nil || e.Source().Size() != 4 {
		whole = 0
	}
	for k := range rows.Count {
		row := rows.Data[k*rows.Stride:][:rowBytes]
		if whole > 0 {
			t.spreadRow(&panels.Data[k*stepBytes], panels.Stride, &row[0], whole)
		}
		for panel := whole; panel < panels.Count; panel++ {
			step := panels.Data[panel*panels.Stride+k*stepBytes:][:stepBytes]
			clear(step[copy(step, row[panel*stepBytes:]):])
		}
	}
}

// PackFrom is an F32 or F16 entry's Pack, but fills the columns from col on, and leaves those before as they are.
func (e *Entry) PackFrom(panel []byte, col int, rows Strided, depth int) {
	if col == 0 {
		e.Pack(panel, rows, depth, nil)
		return
	}
	size := e.Source().Size()
	for i := range rows.Count {
		scatter(panel[(col+i)*size:], e.Bytes(1), rows.Data[i*rows.Stride:][:depth*size], size)
	}
}
