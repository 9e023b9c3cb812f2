package main

import "fmt"

const (
	// rvvCols is one group of registers at a VLEN of 256. A shorter VLEN takes a panel in several strips.
	rvvCols       = 32
	rvvWidePanels = 2
	rvvUnroll     = 4
	rvvCacheLine  = 64
	// rvvAhead is how far ahead, in bytes, a tile prefetches the panel that it is reading.
	rvvAhead = 1024
)

// f16Soft is f16 on cores without Zvfh, widened by integer operations.
var f16Soft = weightFormat{"F16Soft", 2}

// rvvTile writes one micro-kernel. An in-order core overlaps only what the code overlaps, so while one group of
// weights is multiplied, the next is loaded and widened into another. Its scalar registers are:
//
//	X10         the Tile
//	X11 to X16  the rows of A, whose activations for this step are in F0 to F5
//	X17, X18    the panels
//	X19         the depth left
//	X20, X21    the first column of this strip, and its width
//	X22 to X25  constants for widening, and F8
type rvvTile struct {
	*file
	format       weightFormat
	rows, panels int
}

func rvvTiles(decls, asm *file) {
	for _, format := range []weightFormat{f32, f16, f16Soft, bf16} {
		maxRows := rvvGroups - 2 - rvvTile{format: format}.firstSum()
		tileTable(decls, "rvv", format, maxRows, rvvCols)
		rvvTile{asm, format, 1, rvvWidePanels}.write(decls)
		for rows := 1; rows <= maxRows; rows++ {
			rvvTile{asm, format, rows, 1}.write(decls)
		}
	}
}

// firstSum leaves group 0 free where widening needs a mask, which only V0 can hold.
func (t rvvTile) firstSum() int {
	if t.format == f16Soft {
		return 1
	}
	return 0
}

func (t rvvTile) sum(row, panel int) string { return rvvGroup(t.firstSum() + row*t.panels + panel) }

// weights is the number of the group, one of the top two, that holds a panel's k-th step.
func (t rvvTile) weights(k, panel int) int { return rvvGroups - 2 + (k*t.panels+panel)%2 }

func (t rvvTile) rowPointer(row int) string     { return fmt.Sprint("X", 11+row) }
func (t rvvTile) panelPointer(panel int) string { return fmt.Sprint("X", 17+panel) }

// cellBytes is the distance between columns in a panel. A bf16 cell holds two steps: the even one in its low half.
func (t rvvTile) cellBytes() int {
	if t.format == bf16 {
		return 4
	}
	return t.format.bytes
}

func (t rvvTile) write(decls *file) {
	declare(decls, t.file, tileName("rvv", t.format, t.rows, t.panels*rvvCols), "(t *Tile)", 8)
	t.op("MOV t+0(FP), X10\n\tMOV $0, X20")
	t.loadConstants()
	t.line("strip:")
	t.op("MOV $%d, X5\n\tSUB X20, X5\n\tVSETVLI X5, %s, X21", rvvCols, rvvWords)
	t.loadPointers()
	t.op("MOVBU Tile_Accumulate(X10), X5\n\tBNEZ X5, resume")
	for sum := range t.rows * t.panels {
		t.op("VMVVI $0, %s", t.sum(0, sum))
	}
	t.op("JMP start")
	t.line("resume:")
	t.moveSums("VLE32V (X5), %s")
	t.line("start:")
	t.sumOverDepth()
	t.moveSums("VSE32V %s, (X5)")
	t.op("ADD X21, X20\n\tMOV $%d, X5\n\tBLT X20, X5, strip\n\tRET", rvvCols)
}

// sumOverDepth leaves the last steps out of the main loop, whose look-ahead would read past them.
func (t rvvTile) sumOverDepth() {
	t.fetch(0)
	t.op("MOV Tile_Depth(X10), X19\n\tSUB $%d, X19\n\tBLEZ X19, rest", rvvUnroll)
	t.line("loop:")
	for k := range rvvUnroll {
		t.step(k, true)
	}
	t.op("SUB $%d, X19\n\tBGTZ X19, loop", rvvUnroll)
	t.line("rest:")
	t.step(0, false)
	for k := 1; k < rvvUnroll; k++ {
		t.op("ADD $%d, X19, X5\n\tBEQZ X5, done", rvvUnroll-k)
		t.fetch(k)
		t.step(k, false)
	}
	t.line("done:")
}

func (t rvvTile) loadConstants() {
	switch t.format {
	case bf16:
		t.op("MOV $-0x10000, X22")
	case f16Soft:
		t.op("MOV $0x7c00, X22\n\tMOV $(1<<13), X23\n\tMOV $~0x70000000, X24\n\tMOV $0x7f800000, X25")
		t.op("MOV $((127+112)<<23), X5\n\tFMVWX X5, F8")
	}
}

func (t rvvTile) pointAtRows() {
	t.op("MOV Tile_A(X10), %s", t.rowPointer(0))
	if t.rows > 1 {
		t.op("MOV Tile_AStride(X10), X6")
	}
	for row := 1; row < t.rows; row++ {
		t.op("ADD X6, %s, %s", t.rowPointer(row-1), t.rowPointer(row))
	}
}

func (t rvvTile) loadPointers() {
	t.pointAtRows()
	t.op("MOV Tile_B(X10), X6\n\tSLL $%d, X20, X5\n\tADD X5, X6, %s", t.cellBytes()/2, t.panelPointer(0))
	for panel := 1; panel < t.panels; panel++ {
		t.op("MOV Tile_BStride(X10), X6\n\tADD X6, %s, %s", t.panelPointer(panel-1), t.panelPointer(panel))
	}
}

// moveSums applies a pattern to each sum's register, with X5 at its place in C.
func (t rvvTile) moveSums(pattern string) {
	t.op("MOV Tile_C(X10), X6\n\tSLL $2, X20, X5\n\tADD X6, X5")
	if t.rows*t.panels > 1 {
		t.op("MOV Tile_CStride(X10), X6")
	}
	for sum := range t.rows * t.panels {
		if sum > 0 {
			t.op("ADD X6, X5")
		}
		t.op(pattern, t.sum(0, sum))
	}
}

// fetch gets what the k-th step starts with, when the step before has not looked ahead.
func (t rvvTile) fetch(k int) {
	for row := range t.rows {
		t.loadActivation(k, row)
	}
	for _, stage := range t.stages(k, 0) {
		t.op("%s", stage)
	}
}

func (t rvvTile) loadActivation(k, row int) { t.op("MOVF %d(%s), F%d", 4*k, t.rowPointer(row), row) }

// step adds the products of the k-th step of depth to every sum, and spreads the stages of the next weights among them.
func (t rvvTile) step(k int, lookAhead bool) {
	for panel := range t.panels {
		lastPanel := panel == t.panels-1
		var stages []string
		if !lastPanel {
			stages = t.stages(k, panel+1)
		} else if lookAhead {
			stages = t.stages(k+1, 0)
		}
		done := 0
		catchUp := func(row int) {
			for ; done < len(stages) && (done*t.rows+len(stages)/2)/len(stages) <= row; done++ {
				t.op("%s", stages[done])
			}
		}
		for row := range t.rows {
			catchUp(row)
			t.op("VFMACCVF %s, F%d, %s", rvvGroup(t.weights(k, panel)), row, t.sum(row, panel))
			if lastPanel && lookAhead {
				t.loadActivation(k+1, row)
			}
			if lastPanel && lookAhead && k == rvvUnroll-1 {
				t.op("ADD $%d, %s", 4*rvvUnroll, t.rowPointer(row))
			}
		}
		catchUp(t.rows)
	}
}

// stages load and widen the k-th step of a panel. Each would wait for the one before, if it came straight after it.
func (t rvvTile) stages(k, panel int) []string {
	weights, pointer := rvvGroup(t.weights(k, panel)), t.panelPointer(panel)
	// A widening instruction may read from the upper half of the group that it writes.
	halves := fmt.Sprint("V", t.weights(k, panel)*rvvGroupSize+rvvGroupSize/2)
	loadWords := fmt.Sprintf("VLE32V (%s), %s", pointer, weights)
	loadHalves := fmt.Sprintf("VLE16V (%s), %s", pointer, halves)
	onHalves := func(format string, args ...any) string {
		return fmt.Sprintf("VSETVLI X0, %s, X0\n\t%s\n\tVSETVLI X0, %s, X0", rvvHalves, fmt.Sprintf(format, args...), rvvWords)
	}
	inPlace := func(instruction string) string { return fmt.Sprintf("%s, %s, %[2]s", instruction, weights) }
	switch {
	case t.format == f32:
		return []string{loadWords, t.advance(pointer)}
	case t.format == bf16 && k%2 == 0:
		return []string{loadWords, inPlace("VSLLVI $16")}
	case t.format == bf16:
		return []string{loadWords, t.advance(pointer), inPlace("VANDVX X22")}
	case t.format == f16:
		return []string{loadHalves, t.advance(pointer), onHalves("VFWCVTFFV %s, %s", halves, weights)}
	}
	// Moved to where a float32 has them, the fields of an f16 give 2^-112 of its value, subnormal or not.
	// Only infinities and NaNs, which V0 marks, need their exponent filled up.
	return []string{
		loadHalves, t.advance(pointer),
		onHalves("VANDVX X22, %s, V2\n\tVWMULVX X23, %[1]s, %s\n\tVMSEQVX X22, V2, V0", halves, weights),
		inPlace("VANDVX X24"),
		fmt.Sprintf("VORVX X25, %s, V0, %[1]s", weights),
		inPlace("VFMULVF F8"),
	}
}

// advance moves a panel's pointer on by one row of cells. An ORI into X0 is Zicbop's prefetch.r, and does nothing on
// cores without it.
func (t rvvTile) advance(pointer string) string {
	text := ""
	for offset := 0; offset < rvvCols*t.cellBytes(); offset += rvvCacheLine {
		text += fmt.Sprintf("ORI $(%d|1), %s, X0\n\t", rvvAhead+offset, pointer)
	}
	return fmt.Sprintf("%sADD $%d, %s", text, rvvCols*t.cellBytes(), pointer)
}
