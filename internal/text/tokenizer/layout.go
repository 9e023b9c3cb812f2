package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxTemplateSlots = 64

// layout is what the post-processor does: it sets texts among special tokens, and may trim spaces off their offsets.
type layout struct {
	single, pair     template
	hasTemplate      bool
	trimsOffsets     bool
	keepsPrefixSpace bool
}

type template []slot

// slot holds a special token, or else one of the two texts.
type slot struct {
	special          bool
	id, text, typeID int
}

func plainLayout() layout {
	return layout{single: template{{text: 0}}, pair: template{{text: 0}, {text: 1, typeID: 1}}}
}

func (t *Tokenizer) addPostProcessor(spec step) error {
	l := &t.layout
	if (spec.Type == "ByteLevel" || spec.Type == "RobertaProcessing") && isSet(spec.TrimOffsets) {
		l.trimsOffsets, l.keepsPrefixSpace = true, isSet(spec.AddPrefixSpace)
	}
	var err error
	cls, sep := slot{special: true, id: int(spec.Cls)}, slot{special: true, id: int(spec.Sep)}
	switch spec.Type {
	case "ByteLevel":
		return nil
	case "BertProcessing":
		l.single = template{cls, {text: 0}, sep}
		l.pair = template{cls, {text: 0}, sep, {text: 1, typeID: 1}, {special: true, id: sep.id, typeID: 1}}
	case "RobertaProcessing":
		l.single = template{cls, {text: 0}, sep}
		l.pair = template{cls, {text: 0}, sep, sep, {text: 1, typeID: spec.secondTypeID}, {special: true, id: sep.id, typeID: spec.secondTypeID}}
	case "TemplateProcessing":
		l.single, err = spec.template(spec.Single, "A")
		if err != nil {
			return err
		}
		l.pair, err = spec.template(spec.Pair, "A", "B")
		if err != nil {
			return err
		}
	default:
		return errUnsupported
	}
	if l.hasTemplate {
		return fmt.Errorf("a second step that adds special tokens is %w", errUnsupported)
	}
	l.hasTemplate = true
	for _, s := range slices.Concat(l.single, l.pair) {
		if s.special && t.Token(s.id) == "" {
			return fmt.Errorf("the vocabulary lacks the special id %d", s.id)
		}
	}
	return nil
}

// namedID is the id in a JSON pair such as ["<s>", 0].
type namedID int

func (n *namedID) UnmarshalJSON(data []byte) error {
	var pair [2]json.RawMessage
	err := json.Unmarshal(data, &pair)
	if err != nil {
		return err
	}
	return json.Unmarshal(pair[1], (*int)(n))
}

type slotSpec struct {
	Sequence, SpecialToken *struct {
		ID     string `json:"id"`
		TypeID uint16 `json:"type_id"`
	}
}

func (spec step) template(slots []slotSpec, textNames ...string) (template, error) {
	var out template
	for _, s := range slots {
		switch {
		case s.Sequence != nil && slices.Contains(textNames, s.Sequence.ID):
			out = append(out, slot{text: slices.Index(textNames, s.Sequence.ID), typeID: int(s.Sequence.TypeID)})
		case s.SpecialToken != nil && spec.SpecialTokens[s.SpecialToken.ID].IDs != nil:
			for _, id := range spec.SpecialTokens[s.SpecialToken.ID].IDs {
				out = append(out, slot{special: true, id: id, typeID: int(s.SpecialToken.TypeID)})
			}
		default:
			return nil, errors.New("the template names a text or special token that does not exist")
		}
		if len(out) > maxTemplateSlots {
			return nil, fmt.Errorf("the template is over the limit of %d tokens", maxTemplateSlots)
		}
	}
	return out, nil
}

func (t template) specialCount() (count int) {
	for _, s := range t {
		if s.special {
			count++
		}
	}
	return count
}

func (t template) fill(texts [2]sequence, withOffsets bool) Encoding {
	size := len(t) + len(texts[0].ids) + len(texts[1].ids)
	e := Encoding{IDs: make([]int, 0, size), TypeIDs: make([]int, 0, size), Special: make([]bool, 0, size)}
	for _, s := range t {
		part := texts[s.text]
		if s.special {
			part = sequence{ids: []int{s.id}, offsets: []Span{{}}}
		}
		e.IDs = append(e.IDs, part.ids...)
		for range part.ids {
			e.TypeIDs, e.Special = append(e.TypeIDs, s.typeID), append(e.Special, s.special)
		}
		if withOffsets {
			e.Offsets = append(e.Offsets, part.offsets...)
		}
	}
	return e
}

// truncate cuts the longer text first. If both must shrink they share the room, and the longer gets any odd token.
func (t *Tokenizer) truncate(texts *[2]sequence, room int) (dropped []int) {
	shorter, longer := byLength(texts)
	var keep [2]int
	keep[shorter] = min(len(texts[shorter].ids), room/2)
	keep[longer] = min(len(texts[longer].ids), room-keep[shorter])
	for i, s := range texts {
		kept, cut := s.split(keep[i])
		if t.settings.truncatesLeft {
			cut, kept = s.split(len(s.ids) - keep[i])
		}
		texts[i], dropped = kept, append(dropped, cut.ids...)
	}
	return dropped
}

func byLength(texts *[2]sequence) (shorter, longer int) {
	if len(texts[0].ids) > len(texts[1].ids) {
		return 1, 0
	}
	return 0, 1
}

// trim leaves out of a token's span the spaces that its spelling starts or ends with.
func (l *layout) trim(span Span, spelling string, isFirst bool) Span {
	if !l.trimsOffsets {
		return span
	}
	isSpace := func(r rune) bool { return r == byteLetters[' '] || unicode.IsSpace(r) }
	length := utf8.RuneCountInString(spelling)
	leading := length - utf8.RuneCountInString(strings.TrimLeftFunc(spelling, isSpace))
	trailing := length - utf8.RuneCountInString(strings.TrimRightFunc(spelling, isSpace))
	if l.keepsPrefixSpace && leading == 1 && (isFirst || span.Start == 0) {
		leading = 0
	}
	span.Start = min(span.Start+leading, span.End)
	if span.End >= trailing {
		span.End = max(span.End-trailing, span.Start)
	}
	return span
}
