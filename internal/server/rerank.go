package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/infer/infer"
)

type ranking struct {
	ID      string     `json:"id"`
	Object  string     `json:"object"`
	Model   string     `json:"model"`
	Results []rank     `json:"results"`
	Usage   inputUsage `json:"usage"`
}

type rank struct {
	Index     int       `json:"index"`
	Score     float32   `json:"relevance_score"`
	Document  *document `json:"document,omitempty"`
	Truncated bool      `json:"truncated,omitempty"`
}

// document arrives as a string, or in the form that it leaves in.
type document struct {
	Text string `json:"text"`
}

func (d *document) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &d.Text)
	}
	var object struct{ Text *string }
	if json.Unmarshal(data, &object) != nil || object.Text == nil {
		return errors.New("not a document")
	}
	d.Text = *object.Text
	return nil
}

func (s *Server) rerank(ctx context.Context, w *reply, p *params) error {
	model := s.model(p, infer.TaskRerank)
	if !p.has("query") {
		p.mustBe("query", "given, as a string")
	} else if !p.has("documents") {
		p.mustBe("documents", "given, as a list")
	}
	query, top, echo := p.text("query", ""), cmp.Or(p.limit("top_n", 0), maxInputs), p.flag("return_documents", true)
	var texts []string
	for _, d := range optionalList[document](p, "documents", `a list of strings or of {"text"}`, maxInputs) {
		texts = append(texts, d.Text)
	}
	if limit := s.config.MaxBodyBytes / int64(max(len(texts), 1)); int64(len(query)) > limit {
		p.mustBe("query", "at most %d bytes, since it is read again with each of %d documents", limit, len(texts))
	}
	if err := p.finish(); err != nil {
		return err
	}
	results, err := model.Rerank(ctx, query, texts...)
	if err != nil {
		return err
	}
	body, tokens := ranking{ID: "rerank-" + rand.Text(), Object: "list", Model: model.Name, Results: []rank{}}, 0
	for _, result := range results {
		entry := rank{Index: result.Index, Score: result.Score, Truncated: result.Truncated}
		if echo {
			entry.Document = &document{texts[result.Index]}
		}
		body.Results, tokens = append(body.Results, entry), tokens+result.Tokens
	}
	body.Results, body.Usage = body.Results[:min(top, len(results))], s.countInput(model, tokens)
	return w.json(http.StatusOK, body)
}
