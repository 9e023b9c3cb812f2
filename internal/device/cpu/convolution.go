package cpu

import (
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

type convolution struct {
	*memory
	nn.ConvolutionSpec
	zeros []float32 // the state before a text

	// The call in progress.
	out, x tensor.Matrix
	texts  []convolvedText // for each row
}

// convolvedText is a text's first row in the batch, and the inputs that came before that.
type convolvedText struct {
	start  int
	before []float32
}

func (m *memory) NewCausalConvolution(spec nn.ConvolutionSpec) (nn.CausalConvolution, error) {
	return &convolution{memory: m, ConvolutionSpec: spec, zeros: make([]float32, (spec.Taps-1)*spec.Size)}, nil
}

func (c *convolution) Apply(out, x nn.Rows, batch *nn.Batch) {
	if c.stopped() {
		return
	}
	c.out, c.x, c.texts = c.matrix(out), c.matrix(x), c.texts[:0]
	for _, span := range batch.Spans {
		recurrence, text := span.Cache.Recurrence(c.Layer), convolvedText{len(c.texts), c.zeros}
		if recurrence.From.Length > 0 {
			text.before = c.state(recurrence.From, recurrence.Place)
		}
		for range span.Tokens {
			c.texts = append(c.texts, text)
		}
		for _, snapshot := range recurrence.To {
			c.remember(c.state(snapshot, recurrence.Place), text.start+snapshot.Length-recurrence.From.Length-1)
		}
	}
	c.eachRow(c, out.Rows, c.Taps*c.Size)
	c.profile.record("convolution", 2*out.Rows*c.Taps*c.Size, 8*out.Rows*c.Size)
}

func (c *convolution) state(snapshot kv.Snapshot, place int) []float32 {
	return offheap.AsFloat32s(c.pages.Part(snapshot.Page(), place))
}

// input is what a tap reads for a row.
func (c *convolution) input(row, tap int) []float32 {
	text, source := c.texts[row], row-(c.Taps-1)+tap
	if source >= text.start {
		return c.x.Row(source)
	}
	return text.before[(row-text.start+tap)*c.Size:][:c.Size]
}

// remember writes the state after a row.
func (c *convolution) remember(state []float32, row int) {
	for tap := 1; tap < c.Taps; tap++ {
		copy(state[(tap-1)*c.Size:], c.input(row, tap))
	}
}

func (c *convolution) row(row int) {
	out := c.out.Row(row)
	copy(out, c.Weights[c.Taps*c.Size:])
	for tap := range c.Taps {
		weights := c.Weights[tap*c.Size:][:len(out)]
		for i, x := range c.input(row, tap)[:len(out)] {
			out[i] += weights[i] * x
		}
	}
}
