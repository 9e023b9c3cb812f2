package network

import (
	"slices"

	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/tensor"
)

// head turns hidden states into one kind of output: it may pool each text's, then takes them through its layers.
type head struct {
	masksOnly bool
	poolings  []nn.Pooling // their results lie side by side
	pooled    nn.Rows
	emptyText nn.Rows // the one state that a text without tokens is pooled from
	steps     []step
	// last gives the output. Without it, that is the first columns of what the steps gave.
	last  nn.Linear
	width int

	host []float32
}

// step is a linear layer or a norm, with room for its result.
type step struct {
	layer interface{ Apply(out, x nn.Rows) }
	out   nn.Rows
}

// needs lists, in order, the places in a text whose hidden states the head reads.
func (h *head) needs(text Text) []int {
	switch {
	case h.masksOnly:
		return text.Masks
	case slices.Equal(h.poolings, []nn.Pooling{nn.PoolFirst}):
		return []int{0}
	case slices.Equal(h.poolings, []nn.Pooling{nn.PoolLast}):
		return []int{len(text.Tokens) - 1}
	}
	places := make([]int, len(text.Tokens))
	for i := range places {
		places[i] = i
	}
	return places
}

// answer finds those states text after text, so many of each.
func (h *head) answer(states nn.Rows, texts []Text, counts []int, emit Emit) error {
	if h.poolings != nil {
		states = h.pool(states, texts, counts)
		counts = slices.Repeat([]int{1}, len(texts))
	}
	x := h.transform(states)

	// A row of the vocabulary's logits takes up to a megabyte, so only a few are on the host at once.
	const leastRows, mostValues = 28, 1 << 18
	atOnce := min(max(leastRows, mostValues/h.width), x.Rows)
	h.host = slices.Grow(h.host[:0], atOnce*h.width)
	results := tensor.Matrix{Data: h.host[:atOnce*h.width], Rows: atOnce, Cols: h.width, Stride: h.width}
	row := 0
	for i, count := range counts {
		for range count {
			if row%atOnce == 0 {
				rows := min(atOnce, x.Rows-row)
				err := h.read(results.SliceRows(0, rows), x.SliceRows(row, row+rows))
				if err != nil {
					return err
				}
			}
			emit(i, results.Row(row%atOnce))
			row++
		}
	}
	return nil
}

func (h *head) pool(states nn.Rows, texts []Text, counts []int) nn.Rows {
	row := 0
	for i, count := range counts {
		own := states.SliceRows(row, row+count)
		if count == 0 {
			own = h.emptyText
		}
		for j, pooling := range h.poolings {
			h.pooled.SliceRows(i, i+1).SliceCols(j*own.Cols, (j+1)*own.Cols).Pool(own, pooling, min(texts[i].Unpooled, own.Rows-1))
		}
		row += count
	}
	return h.pooled.SliceRows(0, len(texts))
}

func (h *head) transform(x nn.Rows) nn.Rows {
	for _, s := range h.steps {
		out := s.out.SliceRows(0, x.Rows)
		s.layer.Apply(out, x)
		x = out
	}
	return x
}

func (h *head) read(out tensor.Matrix, x nn.Rows) error {
	if h.last == nil {
		return x.SliceCols(0, h.width).Read(out)
	}
	return h.last.Read(out, x)
}
