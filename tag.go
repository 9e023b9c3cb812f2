package infer

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/infer/infer/model/bert"
)

// Tagging is the entities in a text.
type Tagging struct {
	Entities []Entity
	// Logits has a row for each token, special tokens included.
	Logits [][]float32
	// Tokens and Truncated are as in an [Embedding].
	Tokens    int
	Truncated bool
}

// Entity is a run of tokens with one label.
type Entity struct {
	Label string `json:"label"`
	// Text is the input from Start up to End, which count code points.
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// Score is the mean probability of the tokens' labels.
	Score float32 `json:"score"`
}

// Tag finds the entities in each input, which must be a single text. It groups tokens as transformers' "simple"
// strategy does, and leaves out those labelled "O".
func (m *Model) Tag(ctx context.Context, inputs ...Input) ([]Tagging, error) {
	texts, err := m.encodeAll(ctx, TaskTag, inputs, func(ctx context.Context, input Input) (encoded, error) {
		if input.Pair != nil || input.Tokens != nil {
			return encoded{}, invalid(errors.New("an entity is a slice of one text, so tagging takes no pair and no token ids"))
		}
		return m.tokenize(ctx, input, true)
	})
	if err != nil {
		return nil, err
	}
	results := make([]Tagging, len(texts))
	err = m.forward(ctx, bert.Tagger, texts, func(i int, logits []float32) {
		results[i].Logits = append(results[i].Logits, slices.Clone(logits))
	})
	if err != nil {
		return nil, err
	}
	for i, text := range texts {
		r, characters := &results[i], []rune(inputs[i].Text)
		r.Entities, r.Tokens, r.Truncated = groupEntities(text, r.Logits, m.encoder.config.Labels), len(text.Tokens), text.truncated
		for j, entity := range r.Entities {
			r.Entities[j].Text = string(characters[entity.Start:max(entity.Start, entity.End)])
		}
	}
	return results, nil
}

func groupEntities(text encoded, logits [][]float32, labels []string) []Entity {
	entities, openKind, tokens := []Entity{}, "", 0
	for i, row := range logits {
		if text.special[i] {
			continue
		}
		best := slices.Max(row)
		label := labels[slices.Index(row, best)]
		kind, begins := strings.CutPrefix(label, "B-")
		if !begins {
			kind = strings.TrimPrefix(label, "I-")
		}
		if begins || kind != openKind || tokens == 0 {
			// A label loses all up to its first hyphen, whatever its scheme.
			entities = append(entities, Entity{Label: label[strings.Index(label, "-")+1:], Start: text.offsets[i].Start})
			openKind, tokens = kind, 0
		}
		tokens++
		open := &entities[len(entities)-1]
		open.End = text.offsets[i].End
		open.Score += (bert.Softmax.Scorer(row)(best) - open.Score) / float32(tokens)
	}
	return slices.DeleteFunc(entities, func(e Entity) bool { return e.Label == "O" })
}
