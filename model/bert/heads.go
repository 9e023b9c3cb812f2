package bert

import (
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

type head interface {
	// needs appends, in order, the places in a text whose hidden states the head reads.
	needs(places []int, text Text) []int
	// apply finds those states in x.hidden, text after text. It may use x.mixed as scratch.
	apply(x activations, texts []Text, emit Emit)
}

func everyPlace(places []int, text Text) []int {
	for place := range text.Tokens {
		places = append(places, place)
	}
	return places
}

func (m *Model) loadLabelHeads(load, encoder nn.Loader, maxTokens int) {
	c, f := &m.config, &m.config.family
	labels := func(name string) (*nn.Linear, tensor.Matrix) {
		return load.Linear("head", kernels.Identity, nn.Sensitive(load.Stored(name, len(c.Labels), c.Hidden, true))), load.Scratch(maxTokens, len(c.Labels))
	}
	if c.Offers(Classifier) && load.Has(f.classifier+".weight") {
		home := load
		if f.summaryInEncoder {
			home = encoder
		}
		h := &classifier{summary: load.Linear("head", f.summaryActivation, nn.Sensitive(home.Stored(f.summary, c.Hidden, c.Hidden, true)))}
		h.labels, h.logits = labels(f.classifier)
		m.heads[Classifier] = h
	}
	if c.Offers(Tagger) && load.Has("classifier.weight") {
		h := &tagger{}
		h.labels, h.logits = labels("classifier")
		m.heads[Tagger] = h
	}
}

type classifier struct {
	summary, labels *nn.Linear
	logits          tensor.Matrix
}

func (*classifier) needs(places []int, _ Text) []int { return append(places, 0) }

func (h *classifier) apply(x activations, texts []Text, emit Emit) {
	h.summary.Apply(x.mixed, x.hidden)
	h.labels.Apply(h.logits.SliceRows(0, len(texts)), x.mixed)
	for i := range texts {
		emit(i, h.logits.Row(i))
	}
}

type tagger struct {
	labels *nn.Linear
	logits tensor.Matrix
}

func (*tagger) needs(places []int, text Text) []int { return everyPlace(places, text) }

func (h *tagger) apply(x activations, texts []Text, emit Emit) {
	h.labels.Apply(h.logits.SliceRows(0, x.hidden.Rows), x.hidden)
	row := 0
	for i, text := range texts {
		for range text.Tokens {
			emit(i, h.logits.Row(row))
			row++
		}
	}
}

// masksAtOnce bounds the logits in memory, which take up to a megabyte for each mask.
const masksAtOnce = 28

type maskedLM struct {
	transform, decoder *nn.Linear
	norm               *nn.Norm
	logits             tensor.Matrix
}

func (m *Model) loadMaskedLM(load nn.Loader, words *nn.Linear) {
	c, f := &m.config, &m.config.family
	activation := c.activation
	if f.transformsWithGELU {
		activation = kernels.GELU
	}
	h := &maskedLM{
		transform: load.Linear("head", activation, nn.Sensitive(load.Stored(f.transform, c.Hidden, c.Hidden, true))),
		norm:      load.LayerNorm(f.transformNorm, c.Hidden, c.epsilon),
		decoder:   words,
		logits:    load.Scratch(masksAtOnce, c.Vocabulary),
	}
	if !c.tied {
		stored := load.Stored(f.decoder, c.Vocabulary, c.Hidden, false)
		stored.Bias = m.decoderBias(load)
		h.decoder = load.Linear("logits", kernels.Identity, nn.Sensitive(stored))
	}
	m.heads[MaskedLM] = h
}

func (m *Model) decoderBias(load nn.Loader) []float32 {
	name := m.config.family.decoder + ".bias"
	if !load.Has(name) {
		name = m.config.family.tiedBias
	}
	return load.Values(name, m.config.Vocabulary)
}

func (*maskedLM) needs(places []int, text Text) []int { return append(places, text.Masks...) }

func (h *maskedLM) apply(x activations, texts []Text, emit Emit) {
	h.transform.Apply(x.mixed, x.hidden)
	h.norm.Apply(x.mixed, x.mixed)
	row := 0
	for i, text := range texts {
		for range text.Masks {
			if row%masksAtOnce == 0 {
				count := min(masksAtOnce, x.mixed.Rows-row)
				h.decoder.Apply(h.logits.SliceRows(0, count), x.mixed.SliceRows(row, row+count))
			}
			emit(i, h.logits.Row(row%masksAtOnce))
			row++
		}
	}
}
