package network

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/infer/infer/internal/family"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/internal/source"
)

// Size is how much a network must take at once.
type Size struct{ Context, BatchTokens int }

// builder has a loader for the checkpoint's top, where the heads are, and one for the body.
type builder struct {
	*Plan
	top, body nn.Loader
}

// Load puts a model on a device, with those of the promised heads that its checkpoint has.
func (p *Plan) Load(ctx context.Context, device nn.Device, from source.Source, size Size) (*Network, error) {
	tensors, err := from.Tensors(ctx, "")
	if err != nil {
		return nil, err
	}
	defer tensors.Close()
	n := &Network{device: device, memory: device.NewMemory(), heads: map[Output]*head{}}
	n.decode = n.recordDecode

	b := builder{Plan: p, top: nn.NewLoader(ctx, n.memory, tensors, size.BatchTokens)}
	found := slices.IndexFunc(p.Prefixes, func(prefix string) bool { return b.top.At(prefix).Has(p.Landmark) })
	b.body = b.top.At(p.Prefixes[max(found, 0)])
	words, logits := b.vocabulary()
	n.body = p.Build(b.body, family.Parts{Words: words, Layers: p.Layers, Context: size.Context})
	for _, output := range p.Offered {
		switch output {
		case NextLogits, MaskLogits:
			n.heads[output] = b.head(p.Logits, logits, p.Vocabulary, output == MaskLogits)
		case TextLabels:
			n.heads[output] = b.labelHead(p.Classifier, len(p.Labels))
		case TokenLabels:
			n.heads[output] = b.labelHead(p.Tagger, len(p.Labels))
		case SpanLogits:
			n.heads[output] = b.labelHead(&family.Head{Output: "qa_outputs", Biased: true}, 2)
		case Vectors:
			n.heads[output], err = b.sentenceHead(ctx, from)
		}
	}
	err = errors.Join(b.top.Err(), err)
	if err != nil {
		return nil, errors.Join(err, n.memory.Close())
	}
	return n, nil
}

// vocabulary loads the table of words and, if the model predicts tokens, the last layer of that head. As in
// transformers, tied weights are stored once, under either name.
func (b builder) vocabulary() (words nn.Embedding, logits nn.Linear) {
	stored := func(load nn.Loader, name string) nn.Stored {
		return load.Stored(name, b.Vocabulary, cmp.Or(b.WordSize, b.Hidden), false)
	}
	hasWords, hasOutput := b.body.Has(b.Words+".weight"), b.Logits != nil && b.top.Has(b.Logits.Output+".weight")
	var table nn.Stored
	if b.Tied && !hasWords && hasOutput {
		table = stored(b.top, b.Logits.Output)
	} else {
		table = stored(b.body, b.Words)
	}
	// A decoder that has two copies all the same uses both.
	shared := b.Tied && !(b.Causal && hasWords && hasOutput)
	table.Sensitive = shared || !b.Causal

	switch {
	case !b.predictsTokens():
		return b.top.Linear("embedding", nn.Identity, table), nil
	case shared:
		logits = b.output("logits", b.Logits, table, b.Vocabulary)
		return logits, logits
	}
	words = b.top.Linear("embedding", nn.Identity, table)
	return words, b.output("logits", b.Logits, stored(b.top, b.Logits.Output), b.Vocabulary)
}

// predictsTokens looks at the checkpoint, since many sentence-transformers models keep the architecture of the model
// that they began as, but not its head.
func (b builder) predictsTokens() bool {
	lacksStep := func(s family.Step) bool { return !b.top.Has(s.Dense + ".weight") }
	return b.Offers(NextLogits) || b.Offers(MaskLogits) && !slices.ContainsFunc(b.Logits.Steps, lacksStep)
}

// output builds a head's last layer.
func (b builder) output(operation string, names *family.Head, weight nn.Stored, outputs int) nn.Linear {
	if names.Biased {
		bias := names.Output + ".bias"
		if !b.top.Has(bias) && names.SharedBias != "" {
			bias = names.SharedBias
		}
		weight.Bias = b.top.Values(bias, outputs)
	}
	return b.top.Linear(operation, nn.Identity, nn.Sensitive(weight))
}

func (b builder) labelHead(names *family.Head, labels int) *head {
	if !b.top.Has(names.Output + ".weight") {
		return nil
	}
	weight := b.top.Stored(names.Output, labels, b.Hidden, false)
	return b.head(names, b.output("head", names, weight, labels), labels, false)
}

// head is nil if its last layer is.
func (b builder) head(names *family.Head, last nn.Linear, width int, masksOnly bool) *head {
	if last == nil {
		return nil
	}
	h := &head{masksOnly: masksOnly, last: last, width: width}
	if names.Pooling != "" {
		h.poolings, h.pooled = []nn.Pooling{names.Pooling}, b.top.Rows(b.Hidden)
	}
	for _, s := range names.Steps {
		load, out := b.top, b.top.Rows(b.Hidden)
		if s.InBody {
			load = b.body
		}
		h.steps = append(h.steps, step{load.Linear("head", s.Activation, nn.Sensitive(load.Stored(s.Dense, b.Hidden, b.Hidden, s.Biased))), out})
		if s.Norm != "" {
			h.steps = append(h.steps, step{load.LayerNorm(s.Norm, b.Hidden, s.Epsilon, s.NormBiased), out})
		}
	}
	return h
}

func (b builder) sentenceHead(ctx context.Context, from source.Source) (*head, error) {
	s := &b.Sentence
	x := b.top.Rows(len(s.modes) * b.Hidden)
	h := &head{poolings: s.modes, pooled: x, width: s.Dimensions(b.Hidden)}
	for _, m := range s.modules {
		if m.folder == "" {
			h.steps = append(h.steps, step{b.top.Norm(nn.NormSpec{}), x})
			continue
		}
		tensors, err := from.Tensors(ctx, m.folder)
		if err != nil {
			return nil, err
		}
		load := b.top.From(tensors)
		x = load.Rows(m.outputs)
		h.steps = append(h.steps, step{load.Linear("head", m.activation, nn.Sensitive(load.Stored("linear", m.outputs, m.inputs, m.biased))), x})
		_ = tensors.Close() // they were only read
	}
	return h, nil
}
