package server

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/infer/infer"
)

// spell writes out the bytes of a token that is part of a character, since JSON would make them all U+FFFD.
func spell(token string) string {
	if utf8.ValidString(token) {
		return token
	}
	spelled := []byte("bytes:")
	for _, b := range []byte(token) {
		spelled = fmt.Appendf(spelled, `\x%02x`, b)
	}
	return string(spelled)
}

type chatLogprobs struct {
	Content []chatToken `json:"content"`
	Refusal []chatToken `json:"refusal"`
}

type chatToken struct {
	Token   string      `json:"token"`
	Logprob float32     `json:"logprob"`
	Bytes   []int       `json:"bytes"`
	Top     []chatToken `json:"top_logprobs,omitzero"`
}

func newChatToken(l infer.Logprob) chatToken {
	token := chatToken{Token: spell(l.Token), Logprob: l.Logprob, Bytes: make([]int, len(l.Token))}
	for i, b := range []byte(l.Token) {
		token.Bytes[i] = int(b)
	}
	return token
}

func newChatLogprobs(steps []step) *chatLogprobs {
	if steps == nil {
		return nil
	}
	logprobs := &chatLogprobs{Content: []chatToken{}}
	for _, s := range steps {
		token := newChatToken(s.Token)
		token.Top = []chatToken{}
		for _, rival := range s.Top {
			token.Top = append(token.Top, newChatToken(rival))
		}
		logprobs.Content = append(logprobs.Content, token)
	}
	return logprobs
}

type textLogprobs struct {
	Tokens   []string             `json:"tokens"`
	Logprobs []*float32           `json:"token_logprobs"`
	Top      []map[string]float32 `json:"top_logprobs"`
	Offsets  []int                `json:"text_offset"`
}

func newTextLogprobs(steps []step) *textLogprobs {
	if steps == nil {
		return nil
	}
	n := len(steps)
	logprobs := &textLogprobs{make([]string, n), make([]*float32, n), make([]map[string]float32, n), make([]int, n)}
	for i, s := range steps {
		logprobs.Tokens[i], logprobs.Offsets[i] = spell(s.Token.Token), s.offset
		if s.unscored {
			continue
		}
		logprobs.Logprobs[i], logprobs.Top[i] = &s.Token.Logprob, map[string]float32{spell(s.Token.Token): s.Token.Logprob}
		for _, rival := range slices.Backward(s.Top) { // of two tokens with one spelling, the likelier stays
			logprobs.Top[i][spell(rival.Token)] = rival.Logprob
		}
	}
	return logprobs
}
