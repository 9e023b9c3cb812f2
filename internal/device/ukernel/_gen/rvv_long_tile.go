package main

import "fmt"

// rvvLongTile writes a micro-kernel for long blocks. A widening multiply-add takes 16-bit sums on into a block's totals,
// and applies their multiplier.
//
//	Q8  sums a lane, which the lanes' norms allow, and takes the activations' multiplier. Its totals are in registers.
//	Q4  sums a part, and takes the weights'. Its totals are on the stack.
//
// X6 counts the parts left in the block, and X7 is the distance from a part's levels back to its multipliers. The stack
// also has each panel's place at the start of the block.
type rvvLongTile struct{ rvvQuantTile }

const rvvTotalBytes = 4 * rvvCols

func (t rvvLongTile) frameBytes() int {
	if t.format == q4 {
		return 8*t.panels + t.sums()*rvvTotalBytes
	}
	return 8 * t.panels
}

func (t rvvLongTile) header(panel int) string { return fmt.Sprintf("header-%d(SP)", 8*(1+panel)) }

// pointAtTotals leaves the place of a sum's totals in a register.
func (t rvvLongTile) pointAtTotals(sum int, dst string) {
	t.op("MOV $totals-%d(SP), %s", t.frameBytes()-sum*rvvTotalBytes, dst)
}

// multiplier is a register that five rows leave free.
func (t rvvLongTile) multiplier(row int) string {
	return []string{"X16", "X17", "X18", "X24", "X25"}[row]
}

func (t rvvLongTile) write(decls *file) {
	declareWithFrame(decls, t.file, t.name(), "(t *Tile)", t.frameBytes(), 8)
	t.eachStrip(func() {
		t.line("block:")
		t.openBlock()
		t.line("part:")
		if t.format == q8 {
			t.sumLanes()
		} else {
			t.sumBlock()
			t.addToTotals()
		}
		for row := range t.rows {
			t.op("ADD $%d, %s", partBytes, t.rowPointer(row))
		}
		t.op("SUB $%d, X30\n\tSUB $1, X6\n\tBLEZ X30, close\n\tBGTZ X6, part", quantDepth)
		t.line("close:")
		t.closeBlock()
		t.op("BGTZ X30, block")
	})
}

func (t rvvLongTile) openBlock() {
	headerBytes := t.format.headerBytes() * rvvCols
	for panel := range t.panels {
		t.op("MOV %s, %s", t.panelPointer(panel), t.header(panel))
		for range headerBytes / rvvCacheLine {
			t.op("ORI $(%d|1), %s, X0\n\tADD $%d, %[2]s", rvvAhead+rvvCols, t.panelPointer(panel), rvvCacheLine)
		}
	}
	t.op("MOV $%d, X6\n\tMOV $%d, X7", partsInBlock, partsInBlock*rvvCols)
	for sum := range t.sums() {
		if t.format == q8 || sum == 0 {
			t.op("VMVVI $0, %s", t.wordSum(sum))
		}
		if t.format == q4 {
			t.pointAtTotals(sum, "X5")
			t.op("VSE32V %s, (X5)", t.wordSum(0))
		}
	}
}

// sumLanes is sumBlock, with the steps in the order of their lanes.
func (t rvvLongTile) sumLanes() {
	var steps []int
	for _, start := range laneStarts {
		for _, step := range laneSteps {
			steps = append(steps, start+step)
		}
	}
	steps = append(steps, quantDepth) // where the panels' pointers end up
	fetch := func(turn int) {
		for panel := range t.panels {
			t.loadBytes(steps[turn], steps[turn+1], panel, t.weights(turn, panel))
		}
	}
	t.use(rvvBytes)
	fetch(0)
	for row := range t.rows {
		t.loadActivation(0, row)
		t.op("MOVH Part_Multipliers(%s), %s", t.rowPointer(row), t.multiplier(row))
	}
	for turn := range quantDepth {
		last := turn == quantDepth-1
		if !last {
			fetch(turn + 1)
		}
		for sum := range t.sums() {
			row, panel := sum/t.panels, sum%t.panels
			t.multiply(turn%len(laneSteps) == 0, t.weights(turn, panel), t.activation(row), t.halfSum(sum))
			if !last && panel == t.panels-1 {
				t.loadActivation(steps[turn+1], row)
			}
		}
		if (turn+1)%len(laneSteps) == 0 {
			t.widenLane(last)
		}
	}
}

func (t rvvLongTile) widenLane(last bool) {
	t.use(rvvHalves)
	for sum := range t.sums() {
		t.op("VWMACCVX %s, %s, %s", t.halfSum(sum), t.multiplier(sum/t.panels), t.wordSum(sum))
	}
	if !last {
		t.use(rvvBytes)
	}
}

// addToTotals has the scalar work first, as addToC does. Each load and store overlaps another sum's multiplication.
func (t rvvLongTile) addToTotals() {
	const narrow, multipliers = "V31", "V28"
	turns := []string{"V16", "V20", "V24"}
	for sum := range t.sums() {
		t.pointAtTotals(sum, t.activation(sum))
	}
	t.op("ADD $%d, X7", t.valueBytes())
	t.use(rvvHalves)
	for sum := -1; sum <= t.sums(); sum++ {
		if sum+1 < t.sums() {
			t.op("VLE32V (%s), %s", t.activation(sum+1), turns[(sum+1)%len(turns)])
		}
		if 0 <= sum && sum < t.panels {
			t.op("SUB X7, %s, X5\n\tVLE8V (X5), %s\n\tVSEXTVF2 %[2]s, %s", t.panelPointer(sum), narrow, multipliers)
		}
		if 0 <= sum && sum < t.sums() {
			t.op("VWMACCVV %s, %s, %s", t.halfSum(sum), multipliers, turns[sum%len(turns)])
		}
		if sum > 0 {
			t.op("VSE32V %s, (%s)", turns[(sum-1)%len(turns)], t.activation(sum-1))
		}
	}
	t.op("SUB $%d, X7", rvvCols)
}

func (t rvvLongTile) closeBlock() {
	t.use(rvvWords)
	for sum := 0; sum < t.sums() && t.format == q4; sum++ {
		t.op("VLE32V (%s), %s", t.activation(sum), t.wordSum(0))
		t.scaleIntoC(sum, t.wordSum(0))
	}
	for sum := 0; sum < t.sums() && t.format == q8; sum++ {
		t.scaleIntoC(sum, t.wordSum(sum))
	}
}

func (t rvvLongTile) scaleIntoC(sum int, total string) {
	if sum == 0 {
		t.pointAtC()
	}
	if sum < t.panels {
		t.op("MOV %s, X5\n\tADD X8, X5\n\tADD X8, X5\n\tADD X8, X5\n\tVLE32V (X5), %s", t.header(sum), rvvScales)
	}
	t.op("MOVF %s(%s), F0\n\tVFCVTFXV %s, %[3]s", lastScale, t.rowPointer(sum/t.panels), total)
	t.op("VLE32V (X6), %s\n\tVFMULVV %s, %s, %[3]s", rvvOutput, rvvScales, total)
	t.op("VFMADDVF %s, F0, %s\n\tVSE32V %[2]s, (X6)\n\tADD X7, X6", rvvOutput, total)
}
