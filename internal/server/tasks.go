package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/infer/infer"
)

// These are the routes of the encoder tasks that OpenAI's API lacks.

const maxTopK = 100

// taskResult is one input's. Only its task's list is set.
type taskResult struct {
	Index     int             `json:"index"`
	Labels    []infer.Label   `json:"labels,omitzero"`
	Entities  []infer.Entity  `json:"entities,omitzero"`
	Masks     [][]infer.Guess `json:"masks,omitzero"`
	Answers   []infer.Answer  `json:"answers,omitzero"`
	Truncated bool            `json:"truncated,omitempty"`

	tokens int
}

// answerTask gives each text the options, and answers with what run finds.
func answerTask[R any](s *Server, w *reply, p *params, task infer.Task, options infer.Input, run func(Model, []infer.Input) ([]R, error), spell func(R) taskResult) error {
	model, sharedBytes := s.model(p, task), len(options.Question)+len(strings.Join(options.Labels, options.Hypothesis))
	options.NoTruncate = !p.flag("truncate", true)
	var inputs []infer.Input
	for _, options.Text = range list[string](p, "input", "a string or a list of strings", maxInputs/max(len(options.Labels), 1)) {
		inputs = append(inputs, options)
	}
	if int64(sharedBytes)*int64(len(inputs)) > s.config.MaxBodyBytes {
		p.mustBe("input", "fewer texts, since the question or the labels are read again with each")
	}
	err := p.finish()
	if err != nil {
		return err
	}
	results, err := run(model, inputs)
	if err != nil {
		return err
	}
	body, tokens := struct {
		Object string       `json:"object"`
		Model  string       `json:"model"`
		Data   []taskResult `json:"data"`
		Usage  inputUsage   `json:"usage"`
	}{Object: "list", Model: model.Name}, 0
	for i, result := range results {
		spelled := spell(result)
		spelled.Index = i
		body.Data, tokens = append(body.Data, spelled), tokens+spelled.tokens
	}
	body.Usage = s.countInput(model, tokens)
	return w.json(http.StatusOK, body)
}

func (s *Server) classify(ctx context.Context, w *reply, p *params) error {
	options := infer.Input{
		Labels: optionalList[string](p, "labels", "a list of strings", maxInputs), Hypothesis: p.text("hypothesis", ""), MultiLabel: p.flag("multi_label", false),
	}
	run := func(m Model, inputs []infer.Input) ([]infer.Classification, error) { return m.Classify(ctx, inputs...) }
	return answerTask(s, w, p, infer.TaskClassify, options, run, func(r infer.Classification) taskResult {
		return taskResult{Labels: r.Labels, Truncated: r.Truncated, tokens: r.Tokens}
	})
}

func (s *Server) tag(ctx context.Context, w *reply, p *params) error {
	options := infer.Input{Aggregation: p.text("aggregation", ""), Stride: value[*int](p, "stride", "an integer", nil)}
	run := func(m Model, inputs []infer.Input) ([]infer.Tagging, error) { return m.Tag(ctx, inputs...) }
	return answerTask(s, w, p, infer.TaskTag, options, run, func(r infer.Tagging) taskResult {
		return taskResult{Entities: r.Entities, Truncated: r.Truncated, tokens: r.Tokens}
	})
}

func (s *Server) fillMask(ctx context.Context, w *reply, p *params) error {
	topK := p.integer("top_k", 5, 1, maxTopK)
	run := func(m Model, inputs []infer.Input) ([]infer.Filling, error) { return m.FillMask(ctx, topK, inputs...) }
	return answerTask(s, w, p, infer.TaskFillMask, infer.Input{}, run, func(r infer.Filling) taskResult {
		return taskResult{Masks: r.Masks, Truncated: r.Truncated, tokens: r.Tokens}
	})
}

func (s *Server) answerQuestion(ctx context.Context, w *reply, p *params) error {
	topK := p.integer("top_k", 1, 1, maxTopK)
	options := infer.Input{Question: p.text("question", ""), Stride: value[*int](p, "stride", "an integer", nil), AllowNoAnswer: p.flag("allow_no_answer", false)}
	run := func(m Model, inputs []infer.Input) ([]infer.Answering, error) { return m.Answer(ctx, topK, inputs...) }
	return answerTask(s, w, p, infer.TaskAnswer, options, run, func(r infer.Answering) taskResult {
		return taskResult{Answers: append([]infer.Answer{}, r.Answers...), tokens: r.Tokens}
	})
}
