package ukernel

import "unsafe"

// genericQuantRows share the unpacking of each block of weights.
const genericQuantRows = 16

func genericQuantEntry(format Format) *Entry {
	layout := newQuantLayout(format, genericCols, 4)
	return quantEntry(layout, vectorQuantizers{}, genericQuantTiles(layout))
}

func genericQuantTiles(layout QuantLayout) (tiles []TileFunc) {
	for rows := 1; rows <= genericQuantRows; rows++ {
		tiles = append(tiles, func(t *Tile) { genericQuantTile(t, layout, rows) })
	}
	return tiles
}

func genericStoredTiles() storedTiles {
	apart := func(format Format, depth int) []TileFunc {
		return genericQuantTiles(newQuantLayout(format, genericCols, 4).withScalesApart(depth))
	}
	return storedTiles{q4: apart(Q4, QuantDepth), q4Halves: apart(Q4, halfDepth), q8Halves: apart(Q8, halfDepth), widenScales: genericWidenScales}
}

func genericWidenScales(dst *float32, src *byte, groups, blocks int) {
	scales := unsafe.Slice(dst, groups*blocks*genericCols)
	headers := unsafe.Slice(src, groups*(2+blocks)*genericCols)
	for i := range scales {
		scales[i] = scaleIn(headers, genericCols, blocks, i/genericCols, i%genericCols)
	}
}

// genericQuantTile puts two columns in the halves of a 64-bit integer, so that one multiplication serves both.
func genericQuantTile(t *Tile, layout QuantLayout, rows int) {
	panel := unsafe.Slice((*byte)(t.B), layout.Bytes(t.Depth))
	for row := 0; row < rows && !t.Accumulate; row++ {
		*t.sums(row) = [genericCols]float32{}
	}
	var (
		w     [genericCols]QuantBlock
		pairs [QuantDepth][2]int64
	)
	for index := range (t.Depth + layout.depth - 1) / layout.depth {
		for col := range w {
			layout.Block(&w[col], panel, col, index)
			if layout.scaleBytes == 0 {
				w[col].Scale = *(*float32)(unsafe.Add(t.Scales, 4*(index*genericCols+col)))
			}
		}
		for k := range layout.depth {
			pairs[k][0] = int64(w[0].Values[k]) + int64(w[1].Values[k])<<32
			pairs[k][1] = int64(w[2].Values[k]) + int64(w[3].Values[k])<<32
		}
		for row := range rows {
			a := (*QuantBlock)(unsafe.Add(t.A, row*t.AStride+index*QuantBlockBytes))
			var left, right int64
			for k, level := range a.Values[:layout.depth] {
				left, right = left+int64(level)*pairs[k][0], right+int64(level)*pairs[k][1]
			}
			// A negative low half has borrowed from the high one, which rounding gives back.
			dots := [genericCols]int32{int32(left), int32((left + 1<<31) >> 32), int32(right), int32((right + 1<<31) >> 32)}
			for col, dot := range dots {
				t.sums(row)[col] += float32(float32(dot)*w[col].Scale) * a.Scale
			}
		}
	}
}
