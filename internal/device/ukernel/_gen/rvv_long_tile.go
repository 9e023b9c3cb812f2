package main

import "fmt"

// rvvLongTile writes a micro-kernel for long blocks. A widening multiply-add takes 16-bit sums on into a block's totals,
// and applies their multiplier.
//
//	Q8  sums a lane, which the lanes' norms allow, and takes the activations' multiplier
//	Q4  sums a part, and takes the weights'. No registers are left for totals, so the parts' sums wait on the stack.
//
// X6 counts the parts left in the block, and X7 is where the next sums go. The stack also has each panel's place at the
// start of the block.
type rvvLongTile struct{ rvvQuantTile }

const rvvHalfSumBytes = 2 * rvvCols

func (t rvvLongTile) frameBytes() int {
	if t.format == q4 {
		return 8*t.panels + partsInBlock*t.sums()*rvvHalfSumBytes
	}
	return 8 * t.panels
}

func (t rvvLongTile) header(panel int) string { return fmt.Sprintf("header-%d(SP)", 8*(1+panel)) }

func (t rvvLongTile) pointAtSums(part, sum int, dst string) {
	t.op("MOV $sums-%d(SP), %s", t.frameBytes()-(part*t.sums()+sum)*rvvHalfSumBytes, dst)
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
			t.saveSums()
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
	t.op("MOV $%d, X6", partsInBlock)
	if t.format == q4 {
		t.pointAtSums(0, 0, "X7")
		return
	}
	for sum := range t.sums() {
		t.op("VMVVI $0, %s", t.wordSum(sum))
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

// saveSums adds their offsets on the way. Each store overlaps the next addition.
func (t rvvLongTile) saveSums() {
	for row := range t.rows {
		t.op("MOVW QuantBlock_Offset(%s), %s", t.rowPointer(row), t.activation(row))
	}
	t.use(rvvHalves)
	const ahead = 2
	for sum := -ahead; sum < t.sums(); sum++ {
		if sum+ahead < t.sums() {
			t.op("VADDVX %s, %s, %[2]s", t.activation((sum+ahead)/t.panels), t.halfSum(sum+ahead))
		}
		if sum >= 0 {
			t.op("VSE16V %s, (X7)\n\tADD $%d, X7", t.halfSum(sum), rvvHalfSumBytes)
		}
	}
}

func (t rvvLongTile) closeBlock() {
	for sum := range t.sums() {
		if t.format == q8 {
			t.scaleIntoC(sum, t.wordSum(sum))
		} else {
			t.scaleIntoC(sum, t.totalOfParts(sum))
		}
	}
}

// totalOfParts has the multipliers in the low 16 registers. Those of parts that a short block lacks are 0.
func (t rvvLongTile) totalOfParts(sum int) (total string) {
	const pointer, ahead = "X19", 2
	total, turns := "V16", []string{"V20", "V22", rvvOutput}
	t.pointAtSums(0, sum, pointer)
	t.use(rvvHalves)
	if sum < t.panels {
		t.op("MOV %s, X5\n\tADD $%d, X5", t.header(sum), longScaleBytes*rvvCols)
		for part := range partsInBlock {
			t.op("VLE8V (X5), V%d\n\tADD $%d, X5", 16+part, rvvCols)
		}
		for part := range partsInBlock {
			t.op("VSEXTVF2 V%d, V%d", 16+part, 2*part)
		}
	}
	for part := -ahead; part < partsInBlock; part++ {
		if part+ahead < partsInBlock {
			t.op("VLE16V (%s), %s\n\tADD $%d, %[1]s", pointer, turns[(part+ahead)%len(turns)], t.sums()*rvvHalfSumBytes)
		}
		if part == 0 {
			t.op("VWMULVV V0, %s, %s", turns[0], total)
		} else if part > 0 {
			t.op("VWMACCVV V%d, %s, %s", 2*part, turns[part%len(turns)], total)
		}
	}
	return total
}

func (t rvvLongTile) scaleIntoC(sum int, total string) {
	t.use(rvvWords)
	if sum == 0 {
		t.pointAtC()
	}
	if sum < t.panels {
		t.op("MOV %s, X5\n\tADD X8, X5\n\tADD X8, X5\n\tADD X8, X5\n\tVLE32V (X5), %s", t.header(sum), rvvScales)
	}
	t.op("MOVF %s(%s), F0\n\tVLE32V (X6), %s", lastScale, t.rowPointer(sum/t.panels), rvvOutput)
	t.op("VFCVTFXV %s, %[1]s\n\tVFMULVV %s, %[1]s, %[1]s", total, rvvScales)
	t.op("VFMADDVF %s, F0, %s\n\tVSE32V %[2]s, (X6)\n\tADD X7, X6", rvvOutput, total)
}
