package gpu

import (
	"math"

	"github.com/infer/infer/internal/device/vulkan"
)

// matrix is rows of float32 in a view. Its start and stride count floats.
type matrix struct {
	view                      vulkan.View
	start, stride, rows, cols int
}

func (m matrix) sliceRows(lo, hi int) matrix {
	m.start, m.rows = m.start+lo*m.stride, hi-lo
	return m
}

func (m matrix) sliceCols(lo, hi int) matrix {
	m.start, m.cols = m.start+lo, hi-lo
	return m
}

// bytes is all from its first value to its last.
func (m matrix) bytes() vulkan.View {
	return m.view.Slice(4*m.start, 4*(m.start+(m.rows-1)*m.stride+m.cols))
}

// dispatch is a run of a shader: see shaders/common.glsl.
type dispatch struct {
	pipeline    vulkan.Pipeline
	out, in     matrix
	list, layer vulkan.View
	groups      [2]int
	// slowdown, if set, is how many times longer its arithmetic takes than a product's.
	slowdown int
	cost
}

// cost is what a dispatch adds to a profile. Those of no operation are charged to the next.
type cost struct {
	operation    string
	flops, bytes int
}

// compile specialises a shader. A failure stops the pass, as that of a dispatch does.
func (d *Device) compile(shader string, constants ...int) (pipeline vulkan.Pipeline) {
	if !d.stopped() {
		pipeline, d.err = d.vulkan.Pipeline(shader, constants...)
	}
	return pipeline
}

// run records a dispatch, with the arguments that follow the operands'.
func (d *Device) run(r dispatch, arguments ...int) {
	if r.out.rows == 0 || d.stopped() {
		return
	}
	effort := r.flops * max(r.slowdown, 1)
	isFull := d.unsubmitted > 0 && d.unsubmitted+effort > d.submissionFlops || d.profile.isFull()
	if isFull && !d.submit() {
		return
	}
	var words [vulkan.MaxArguments]uint32
	operands := [...]int{r.out.rows, r.out.cols, r.out.start, r.out.stride, r.in.start, r.in.stride}
	for i, word := range operands {
		words[i] = uint32(word)
	}
	for i, word := range arguments {
		words[len(operands)+i] = uint32(word)
	}
	d.profile.before(d.vulkan)
	d.vulkan.Dispatch(r.pipeline, vulkan.Views{r.out.view, r.in.view, r.list, r.layer}, r.groups, words)
	d.profile.after(d.vulkan, r.cost)
	d.unsubmitted += effort
}

// eachRow is the grid of a shader that loops with EACH_ROW, and takes so many threads for a row.
func (d *Device) eachRow(rows, threads int) [2]int {
	return [2]int{divideUp(threads, d.groupSize), min(rows, vulkan.MaxGroups)}
}

// floatWord and boolWord are values as arguments and constants.
func floatWord(x float32) int { return int(math.Float32bits(x)) }

func boolWord(isTrue bool) int {
	if isTrue {
		return 1
	}
	return 0
}
