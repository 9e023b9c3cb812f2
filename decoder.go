package infer

import (
	"fmt"
	"slices"
	"sync"

	"github.com/infer/infer/internal/chat"
	"github.com/infer/infer/internal/generate"
	"github.com/infer/infer/internal/grammar"
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/internal/source"
)

// idleContexts is how much finished texts may keep for later ones, in full contexts.
const idleContexts = 2

// decoder is the part of a Model that generates.
type decoder struct {
	loop *generate.Loop
	// template is loaded on first use, so that a broken one does not stand in the way of raw prompts.
	template func() (*chat.Template, error)
	// maskVocabulary is built for the first schema.
	maskVocabulary func() *grammar.Vocabulary
}

func (m *Model) newDecoder(from source.Source) *decoder {
	p, layout := m.plan, m.plan.CacheLayout()
	size := (generate.MaxActive + idleContexts) * layout.Size(m.info.Context)
	available, known := m.engine.device().AvailableMemory()
	if known {
		pageBytes := m.engine.cacheBytes(int64(p.CacheShape(1).PageBytes()))
		size = min(size, max(int(machine.CacheShare(available)/pageBytes), layout.Size(1)))
	}
	// A chat model's configs often name only the end of a document, and its tokenizer the end of a turn.
	endTokens := slices.Clone(p.EndTokens)
	endOfTurn, named := m.tokenizer.inner.EndToken()
	if named {
		endTokens = append(endTokens, endOfTurn)
	}
	loop := generate.NewLoop(generate.Config{
		Decoder: m.network, Host: m.engine.host, Pool: kv.NewPool(m.network.NewPages(p.Heads), layout, size), Math: &m.engine.host.Table.Math,
		ShortTexts: m.network.ShortTexts, Vocabulary: p.Vocabulary, EndTokens: endTokens, IdleSize: idleContexts * layout.Size(m.info.Context),
	})
	maskVocabulary := func() *grammar.Vocabulary { return newMaskVocabulary(m.tokenizer.inner, p.Vocabulary, endTokens) }
	return &decoder{loop: loop, template: sync.OnceValues(from.Template), maskVocabulary: sync.OnceValue(maskVocabulary)}
}

func (m *Model) checkTokens(tokens []int) error {
	for _, token := range tokens {
		if token < 0 || token >= m.info.Vocabulary {
			return invalid(fmt.Errorf("the token id %d is outside the vocabulary of %s, which has %d", token, m.info.Name, m.info.Vocabulary))
		}
	}
	return nil
}
