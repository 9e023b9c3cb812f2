package infer

import (
	"crypto/rand"
	"strings"

	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/text/chat"
)

// transcript turns one text's events into chunks, and keeps them for its Result.
type transcript struct {
	model   *Model
	prompt  []int
	reader  *chat.Reader
	markers map[int]string // the special tokens that the reader must see

	text, reasoning, answer strings.Builder
	calls                   []ToolCall
	arguments               []*strings.Builder
}

func (t *transcript) chunk(event loop.Event) Chunk {
	chunk := Chunk{Text: event.Text, Index: event.Index}
	var piece chat.Piece
	if event.Summary == nil {
		p := t.model.prediction(event.Token, event.Top)
		chunk.Token, chunk.Top = p.Token, p.Top
		piece = t.reader.Add(event.Text + t.markers[event.Token.ID])
	} else {
		piece = t.reader.Finish(event.Text, !event.Summary.Stopped)
	}
	chunk.Reasoning, chunk.Answer = piece.Reasoning, piece.Answer
	t.text.WriteString(chunk.Text)
	t.reasoning.WriteString(chunk.Reasoning)
	t.answer.WriteString(chunk.Answer)
	for _, call := range piece.Calls {
		chunk.ToolCalls = append(chunk.ToolCalls, t.addToCall(call))
	}
	if event.Summary != nil {
		chunk.Result = t.result(event.Summary)
	}
	return chunk
}

func (t *transcript) addToCall(piece chat.CallPiece) ToolCallPiece {
	const idLength = 9 // as Mistral's templates demand
	call := ToolCall{Name: piece.Name, Arguments: piece.Arguments}
	if piece.Index == len(t.calls) {
		call.ID = rand.Text()[:idLength]
		t.calls, t.arguments = append(t.calls, call), append(t.arguments, &strings.Builder{})
	}
	t.arguments[piece.Index].WriteString(piece.Arguments)
	return ToolCallPiece{piece.Index, call}
}

func (t *transcript) result(s *loop.Summary) *Result {
	for i, arguments := range t.arguments {
		t.calls[i].Arguments = arguments.String()
	}
	result := &Result{
		Text: t.text.String(), Reasoning: t.reasoning.String(), Answer: t.answer.String(), ToolCalls: t.calls,
		PromptTokens: t.prompt, Tokens: s.Tokens, FinishReason: FinishLength, CachedTokens: s.Cached,
		Steps: s.Steps, Prefill: s.Prefill, Decode: s.Decode, Drafted: s.Drafted, Accepted: s.Accepted, Logits: s.Logits,
	}
	if s.Stopped {
		result.FinishReason = FinishStop
	}
	if s.End != nil {
		result.End = new(t.model.prediction(s.End.Token, s.End.Top))
	}
	return result
}
