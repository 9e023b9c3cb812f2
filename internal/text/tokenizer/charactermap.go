package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// The tokenizers library looks a grapheme cluster up as a whole only if it is this short.
const maxClusterBytes = 5

// characterMap holds SentencePiece's precompiled rules: a double-array trie whose values point into a list of
// replacements, each ended by a zero byte.
type characterMap struct {
	units        []trieUnit
	replacements string
}

type trieUnit uint32

func (u trieUnit) label() uint32  { return uint32(u) & (1<<31 | 0xff) }
func (u trieUnit) offset() uint32 { return uint32(u >> 10 << (u & (1 << 9) >> 6)) }
func (u trieUnit) hasLeaf() bool  { return u&(1<<8) != 0 }
func (u trieUnit) value() int     { return int(u &^ (1 << 31)) }

func newCharacterMap(data []byte) (*characterMap, error) {
	errDamaged := errors.New("precompiled_charsmap is damaged")
	if len(data) < 8 {
		return nil, errDamaged
	}
	trieBytes, data := int64(binary.LittleEndian.Uint32(data)), data[4:]
	if trieBytes < 4 || trieBytes > int64(len(data)) {
		return nil, errDamaged
	}
	m := &characterMap{make([]trieUnit, trieBytes/4), string(data[trieBytes:])}
	for i := range m.units {
		m.units[i] = trieUnit(binary.LittleEndian.Uint32(data[4*i:]))
	}
	for replacement := range strings.SplitSeq(m.replacements, "\x00") {
		if len(replacement) > maxInsertedBytes || !utf8.ValidString(replacement) {
			return nil, errDamaged
		}
	}
	return m, nil
}

// lookUp returns the replacement of the shortest rule that is a prefix of key.
func (m *characterMap) lookUp(key string) (string, bool) {
	at := m.units[0].offset()
	for i := 0; i < len(key) && key[i] != 0; i++ {
		at ^= uint32(key[i])
		unit := m.unit(at)
		if unit.label() != uint32(key[i]) {
			break
		}
		at ^= unit.offset()
		if unit.hasLeaf() {
			replacement, _, _ := strings.Cut(m.replacements[min(m.unit(at).value(), len(m.replacements)):], "\x00")
			return replacement, true
		}
	}
	return "", false
}

func (m *characterMap) unit(at uint32) trieUnit {
	if uint(at) >= uint(len(m.units)) {
		return 0
	}
	return m.units[at]
}

func (m *characterMap) normalize(t text) text {
	if !m.changes(t.s) {
		return t
	}
	edits := make([]edit, 0, len(t.s))
	for rest := t.s; rest != ""; {
		cluster := firstCluster(rest)
		rest = rest[len(cluster):]
		if replacement, ok := m.lookUp(cluster); ok && len(cluster) <= maxClusterBytes {
			edits = appendReplacement(edits, utf8.RuneCountInString(cluster), replacement)
			continue
		}
		for _, r := range cluster {
			if replacement, ok := m.lookUp(string(r)); ok {
				edits = appendReplacement(edits, 1, replacement)
			} else {
				edits = append(edits, edit{r, 0})
			}
		}
	}
	return t.apply(edits)
}

// changes spares most texts the search for grapheme clusters.
func (m *characterMap) changes(s string) bool {
	for at := range s {
		if _, ok := m.lookUp(s[at:min(at+maxClusterBytes, len(s))]); ok {
			return true
		}
	}
	return false
}

func firstCluster(s string) string {
	if len(s) > 1 && s[0] < utf8.RuneSelf && s[1] < utf8.RuneSelf && s[0] != '\r' {
		return s[:1]
	}
	cluster, _, _, _ := uniseg.FirstGraphemeClusterInString(s, -1)
	return cluster
}

func appendReplacement(edits []edit, replaced int, replacement string) []edit {
	for _, r := range replacement {
		if replaced > 0 {
			edits = append(edits, edit{r, 0})
			replaced--
		} else {
			edits = append(edits, edit{r, 1})
		}
	}
	if len(edits) > 0 {
		edits[len(edits)-1].growth -= int32(replaced)
	}
	return edits
}
