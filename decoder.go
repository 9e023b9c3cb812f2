package infer

import (
	"fmt"
	"slices"
	"sync"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/load/source"
	"github.com/infer/infer/internal/text/chat"
	"github.com/infer/infer/internal/text/grammar"
)

// decoder is the part of a Model that generates.
type decoder struct {
	loop *loop.Model
	// template is loaded on first use, so that a broken one does not stand in the way of raw prompts.
	template func() (*chat.Template, error)
	// maskVocabulary is built for the first schema.
	maskVocabulary func() *grammar.Vocabulary
}

func (m *Model) newDecoder(from source.Source) *decoder {
	p := m.plan
	// A chat model's configs often name only the end of a document, and its tokenizer the end of a turn.
	endTokens := slices.Clone(p.EndTokens)
	endOfTurn, named := m.tokenizer.inner.EndToken()
	if named {
		endTokens = append(endTokens, endOfTurn)
	}
	model := &loop.Model{
		Loop: m.engine.loop, Decoder: m.network, Pool: kv.NewPool(m.network.NewStorage(), m.cacheLayout(), m.engine.budget),
		ShortTexts: m.network.ShortTexts, Vocabulary: p.Vocabulary, EndTokens: endTokens,
	}
	maskVocabulary := func() *grammar.Vocabulary { return newMaskVocabulary(m.tokenizer.inner, p.Vocabulary, endTokens) }
	return &decoder{loop: model, template: sync.OnceValues(from.Template), maskVocabulary: sync.OnceValue(maskVocabulary)}
}

// context is the most tokens that a text has room for now.
func (m *Model) context() int { return m.decoder.loop.Longest(m.info.Context) }

func (m *Model) checkTokens(tokens []int) error {
	for _, token := range tokens {
		if token < 0 || token >= m.info.Vocabulary {
			return invalid(fmt.Errorf("the token id %d is outside the vocabulary of %s, which has %d", token, m.info.Name, m.info.Vocabulary))
		}
	}
	return nil
}
