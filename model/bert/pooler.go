package bert

import (
	"context"
	"math"
	"slices"

	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights"
)

// poolingMode is a way from a text's hidden states to one vector, by its name in sentence-transformers.
type poolingMode string

const (
	poolFirst    poolingMode = "cls"
	poolMax      poolingMode = "max"
	poolMean     poolingMode = "mean"
	poolRootMean poolingMode = "mean_sqrt_len_tokens"
	poolWeighted poolingMode = "weightedmean"
	poolLast     poolingMode = "lasttoken"
)

// pooler works on one text at a time: its layers are small beside the encoder.
type pooler struct {
	math       *ukernel.Math
	modes      []poolingMode
	firstOnly  bool
	pooled     tensor.Matrix
	steps      []projection
	dimensions int
}

// projection is a Dense module with room for its result or, without a layer, a Normalize module.
type projection struct {
	layer *nn.Linear
	out   tensor.Matrix
}

func (m *Model) loadPooler(ctx context.Context) error {
	c := &m.config
	h := &pooler{
		math: &m.runtime.Table.Math, modes: c.Sentence.modes, firstOnly: slices.Equal(c.Sentence.modes, []poolingMode{poolFirst}),
		pooled: tensor.NewMatrix(1, len(c.Sentence.modes)*c.Hidden), dimensions: c.Dimensions(),
		steps: make([]projection, len(c.Sentence.steps)),
	}
	for i, step := range c.Sentence.steps {
		if step.dir == "" {
			continue
		}
		checkpoint, err := weights.Open(step.dir)
		if err != nil {
			return err
		}
		load := m.runtime.NewLoader(ctx, checkpoint)
		layer := load.Linear("head", step.activation, nn.Sensitive(nn.Sensitive(load.Stored("linear", step.outputs, step.inputs, step.biased))))
		h.steps[i] = projection{layer, tensor.NewMatrix(1, step.outputs)}
		_ = checkpoint.Close() // it was only read
		if err := m.keep(load); err != nil {
			return err
		}
	}
	m.heads[Pooler] = h
	return nil
}

func (h *pooler) needs(places []int, text Text) []int {
	if h.firstOnly {
		return append(places, 0)
	}
	return everyPlace(places, text)
}

func (h *pooler) apply(x activations, texts []Text, emit Emit) {
	row, width := 0, x.hidden.Cols
	for i, text := range texts {
		count := len(text.Tokens)
		if h.firstOnly {
			count = 1
		}
		vector := h.pooled
		for j, mode := range h.modes {
			h.pool(vector.Data[j*width:][:width], mode, x.hidden.SliceRows(row, row+count), min(text.Unpooled, count-1))
		}
		for _, step := range h.steps {
			if step.layer != nil {
				step.layer.Apply(step.out, vector)
				vector = step.out
			} else {
				length := math.Sqrt(float64(h.math.SumSquares(vector.Data, 0)))
				h.math.Scale(vector.Data, vector.Data, float32(1/max(length, 1e-12)))
			}
		}
		emit(i, vector.Data[:h.dimensions])
		row += count
	}
}

// pool sums up the states from the row first on. It leaves them as they are, for the next mode.
func (h *pooler) pool(out []float32, mode poolingMode, states tensor.Matrix, first int) {
	count := states.Rows - first
	clear(out)
	switch mode {
	case poolFirst:
		copy(out, states.Row(0))
	case poolLast:
		copy(out, states.Row(states.Rows-1))
	case poolMax:
		copy(out, states.Row(first))
		for row := first + 1; row < states.Rows; row++ {
			for i, x := range states.Row(row) {
				out[i] = max(out[i], x)
			}
		}
	case poolWeighted:
		for row := first; row < states.Rows; row++ {
			for i, x := range states.Row(row) {
				out[i] += float32(row+1) * x
			}
		}
		h.math.Scale(out, out, 2/float32(count*(first+1+states.Rows)))
	case poolMean, poolRootMean:
		for row := first; row < states.Rows; row++ {
			h.math.Add(out, out, states.Row(row))
		}
		divisor := float64(count)
		if mode == poolRootMean {
			divisor = math.Sqrt(divisor)
		}
		h.math.Scale(out, out, float32(1/divisor))
	}
}
