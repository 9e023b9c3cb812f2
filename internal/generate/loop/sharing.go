package loop

import (
	"crypto/sha256"
	"math"
	"slices"

	"github.com/infer/infer/internal/device/kv"
)

// Sharing says with whom a text shares computed prefixes, and how finely. What is shared shows in the speed, so a
// stranger who could share token by token could guess a text a token at a time.
type Sharing struct {
	// Group parts texts: only those of one share.
	Group [sha256.Size]byte
	// TokenByToken is for a group whose members may know each other's texts. In any other, a message or an answer is
	// shared whole, or as far as a page's end.
	TokenByToken bool
	// Messages are where the prompt has them. With none, all of it counts as one.
	Messages []Range
}

// NewSharing is for those who know a secret salt or, with none, for one client.
func NewSharing(salt, client string) Sharing {
	if salt != "" {
		return Sharing{Group: sha256.Sum256([]byte("salt " + salt)), TokenByToken: true}
	}
	return Sharing{Group: sha256.Sum256([]byte("client " + client))}
}

// Range is the tokens from Start up to End.
type Range struct{ Start, End int }

func (r Range) isCutAt(length int) bool { return r.Start < length && length < r.End }

// marks are where later texts are likeliest to part from a prompt: after its first message, which is mostly a system
// prompt; after its last ones; and, if they repeat it, before its last token.
func (s Sharing) marks(promptLength int) []int {
	var marks []int
	for _, message := range s.Messages {
		marks = append(marks, min(message.End, promptLength-1))
	}
	marks = append(marks, promptLength-1)
	slices.Sort(marks)
	marks = slices.Compact(marks)
	return slices.Delete(marks, 1, max(len(marks)-kv.MaxMarks+1, 1))
}

// history is a text as others may share it.
type history struct {
	Sharing
	model  *Model
	tokens []int // the prompt, and the answer so far
	answer Range
	isLong bool
}

func (j *job) history() history {
	h := history{j.Sharing, j.call.model, j.tokens, Range{len(j.Prompt), math.MaxInt}, j.isLong}
	if j.ended {
		h.answer.End = len(j.tokens)
	}
	return h
}

// sharedWith is how many of a text's first tokens another may take from it, as far as they have been computed.
func (h history) sharedWith(other history) int {
	if h.model != other.model || h.Group != other.Group || h.isLong != other.isLong {
		return 0
	}
	length := commonLength(h.tokens, other.tokens)
	if h.TokenByToken {
		return length
	}
	wholePages := length - length%kv.PageTokens
	for length > wholePages && (h.isCutAt(length) || other.cutsMessageAt(length)) {
		length--
	}
	return length
}

// isCutAt says that a prefix of a length would end inside a message or the answer.
func (h history) isCutAt(length int) bool {
	isPlain := len(h.Messages) == 0
	return h.cutsMessageAt(length) || h.answer.isCutAt(length) || isPlain && length < h.answer.Start
}

func (s Sharing) cutsMessageAt(length int) bool {
	return slices.ContainsFunc(s.Messages, func(message Range) bool { return message.isCutAt(length) })
}

func commonLength(a, b []int) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
