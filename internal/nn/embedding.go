package nn

import "github.com/infer/infer/tensor"

// Embedding looks tokens up in the weights of a linear layer, so that a tied output layer needs no second copy.
type Embedding struct {
	table *Linear
	out   tensor.Matrix
	ids   []int
}

// Embedding reads the layer's weights as a table with a row for each token.
func (l *Linear) Embedding() *Embedding { return &Embedding{table: l} }

// Apply sets each row of out to its token's vector.
func (e *Embedding) Apply(out tensor.Matrix, ids []int) {
	e.out, e.ids = out, ids
	e.table.runtime.eachRow(e, out.Rows, out.Cols)
	e.table.runtime.profile.record("embedding", 0, 4*out.Rows*out.Cols)
}

func (e *Embedding) row(i int) { e.table.parts[0].Row(e.out.Row(i), e.ids[i]) }
