package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

// found has the fields of a label, an entity, a guess and an answer.
type found struct {
	Label, Text, Token, Answer string
	Start, End                 int
	Score                      float64
}

type taskLists struct {
	Task, Text, Question string
	Labels, Entities     []found
	Masks                [][]found
	Answers, Found       []found
}

func (l taskLists) all() []found {
	all := append(append(append(l.Labels, l.Entities...), l.Answers...), l.Found...)
	for _, guesses := range l.Masks {
		all = append(all, guesses...)
	}
	return all
}

func TestTaskRoutesMatchTransformers(t *testing.T) {
	for route, model := range map[string]string{
		"classify": "encoders/bert-labels", "tag": "encoders/bert-tags", "fill-mask": "encoders/bert-masks", "answer": "tasks/bert-answers",
	} {
		cases := readExpected[struct{ Cases []json.RawMessage }](t, model).Cases
		var want taskLists
		for i := 0; want.all() == nil; i++ {
			want = taskLists{}
			check(t, json.Unmarshal(cases[i], &want))
		}
		fields := `"input": ` + asJSON([]string{want.Text, want.Text})
		fields += map[string]string{"answer": `, "question": ` + asJSON(want.Question), "tag": `, "aggregation": "simple"`}[route]
		var body struct{ Data []taskLists }
		check(t, json.Unmarshal([]byte(start(t, defaults(), endless, model).post(route, "%s", fields).body), &body))
		equal(t, route+"'s count", len(body.Data[1].all()), len(want.all()))
		for i, got := range body.Data[1].all() {
			wanted := want.all()[i]
			near(t, route+"'s score", got.Score, wanted.Score)
			got.Score = wanted.Score
			equal(t, route, got, wanted)
		}
	}
}

func TestTokenizing(t *testing.T) {
	f, want := start(t, defaults(), endless), references(t, endless)[0]
	post := func(path, body string) (answer struct {
		Tokens []int
		Prompt string
	}) {
		check(t, json.Unmarshal([]byte(f.send(http.MethodPost, path, strings.NewReader(body)).body), &answer))
		return answer
	}
	equal(t, "a chat's ids", asJSON(post("/tokenize", "{"+question+"}").Tokens), asJSON(want.PromptTokens))
	ids := post("/tokenize", `{"prompt": "naïve text"}`).Tokens
	equal(t, "the text of the ids", post("/detokenize", `{"tokens": `+asJSON(ids)+"}").Prompt, "naïve text")
	f.send(http.MethodPost, "/tokenize", strings.NewReader("{}")).refused(t, 400, "prompt", "given")
}

func TestRerankingNoDocuments(t *testing.T) {
	ranked := start(t, defaults(), ranker).send(http.MethodPost, "/v2/rerank", strings.NewReader(`{"query": "a", "documents": [], "top_n": -1}`))
	equal(t, ranked.body, strings.Contains(ranked.body, `"results":[]`), true)
}

func TestOnlyNamedOriginsMayCall(t *testing.T) {
	const page, allow = "http://page.example", "Access-Control-Allow-Origin"
	config := defaults()
	config.Origins = []string{page}
	f := start(t, config, endless)
	asked := f.send(http.MethodOptions, "/v1/completions", nil, "Origin", page, "Access-Control-Request-Headers", "authorization")
	equal(t, "the preflight", asked.header.Get(allow)+" "+asked.header.Get("Access-Control-Allow-Headers"), page+" authorization")
	call := func(origin string) answer {
		return f.send(http.MethodPost, "/v1/completions", strings.NewReader(short), "Origin", origin, "Sec-Fetch-Site", "cross-site")
	}
	equal(t, "the status", call(page).status, http.StatusOK)
	equal(t, "the header", call(page).header.Get(allow), page)
	other := call("http://other.example")
	other.refused(t, http.StatusForbidden, "", "--cors")
	equal(t, "another page's header", other.header.Get(allow), "")
}
