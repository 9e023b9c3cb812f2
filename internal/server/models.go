package server

import (
	"net/http"

	"github.com/infer/infer"
)

type modelCard struct {
	ID      string       `json:"id"`
	Object  string       `json:"object"`
	Created int64        `json:"created"`
	OwnedBy string       `json:"owned_by"`
	Tasks   []infer.Task `json:"tasks"`
	Context int          `json:"context"`
	// These are for a model that embeds.
	EmbedContext int      `json:"embed_context,omitempty"`
	PromptNames  []string `json:"prompt_names,omitempty"`
}

func (s *Server) card(m Model) modelCard {
	info := m.Info()
	return modelCard{
		ID: m.Name, Object: "model", Created: s.started.Unix(), OwnedBy: "infer", Tasks: info.Tasks, Context: info.Context,
		EmbedContext: info.EmbedContext, PromptNames: info.PromptNames,
	}
}

func (s *Server) listModels(w *reply, _ *http.Request) error {
	cards := struct {
		Object string      `json:"object"`
		Data   []modelCard `json:"data"`
	}{Object: "list"}
	for _, m := range s.config.Models {
		cards.Data = append(cards.Data, s.card(m))
	}
	return w.json(http.StatusOK, cards)
}

func (s *Server) describeModel(w *reply, r *http.Request) error {
	m, missing := s.named(r.PathValue("name"))
	if missing != nil {
		return missing
	}
	return w.json(http.StatusOK, s.card(m))
}

// named looks among the loaded models only: a request never opens anything.
func (s *Server) named(name string) (Model, *failure) {
	var names []string
	for _, m := range s.config.Models {
		if m.Name == name {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return Model{}, failf(http.StatusNotFound, "model_not_found", "there is no model %.200q here: use one of %q", name, names).about("model")
}

// model takes the request's model, which by default is the first that was trained for the task, else the first that can do it.
// Every model can do the task "".
func (s *Server) model(p *params, task infer.Task) Model {
	if name := p.text("model", ""); name != "" {
		m, missing := s.named(name)
		if missing != nil {
			p.fail(missing)
		} else if task != "" && !m.Info().Can(task) {
			p.mustBe("model", "one that can do %q, and %q can do %q", task, name, m.Info().Tasks)
		}
		return m
	}
	for _, m := range s.config.Models {
		if task == "" || m.Info().Tasks[0] == task {
			return m
		}
	}
	for _, m := range s.config.Models {
		if m.Info().Can(task) {
			return m
		}
	}
	p.fail(failf(http.StatusNotFound, "model_not_found", "no model here can do %q: start the server with a --model that can", task).about("model"))
	return Model{}
}
