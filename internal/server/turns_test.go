package server

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func (l lanes) inUse() int { return len(l.light) + len(l.medium) + len(l.heavy) }

// padded is a short request of a body that takes so much memory.
func padded(workBytes int) string { return strings.Repeat(" ", workBytes/workPerTextByte) + short }

func TestABodyWaitsOnlyBehindThoseOfItsSizeAndOnlyWhileItsClientDoes(t *testing.T) {
	config := defaults()
	config.MaxBodyBytes = 4 << 20
	f := start(t, config, endless)
	status := func(body io.Reader) int { return f.send(http.MethodPost, "/v1/completions", body).status }
	f.bodies.heavy <- struct{}{}
	heavy := padded(heavyBytes)
	conn := f.dial(len(heavy))
	_, err := io.WriteString(conn, heavy)
	check(t, err)
	for _, workBytes := range []int{0, lightBytes, mediumBytes} {
		equal(t, "a smaller body's status", status(strings.NewReader(padded(workBytes))), http.StatusOK)
	}
	check(t, conn.Close())
	f.await(func() bool { return f.hasMetric(`infer_requests_total{endpoint="/v1/completions",status="499"} 1`) })

	<-f.bodies.heavy
	equal(t, "the status in its turn", status(strings.NewReader(heavy)), http.StatusOK)
	equal(t, "the status in chunks", status(io.MultiReader(strings.NewReader(heavy))), http.StatusOK)
	f.await(func() bool { return len(f.slots) == 0 })
	equal(t, "turns in use", f.bodies.inUse(), 0)
}

// watcher looks at the server whenever a part of the answer is sent.
type watcher struct {
	*httptest.ResponseRecorder
	look func()
}

func (w watcher) Flush() { w.look() }

func (f *fixture) watch(endpoint, body string, look func()) string {
	w := watcher{httptest.NewRecorder(), look}
	f.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/"+endpoint, strings.NewReader(body)))
	equal(f.t, "the status", w.Code, http.StatusOK)
	return w.Body.String()
}

func TestAnEncoderKeepsItsTurnButAStreamDoesNot(t *testing.T) {
	f := start(t, defaults(), endless, "tasks/bert-answers")
	padding := strings.Repeat(" ", smallBodyBytes)
	f.watch("answer", padding+`{"question": "Who?", "input": "Ada"}`, func() { equal(t, "an encoder's turns", f.bodies.inUse(), 1) })
	f.watch("completions", padding+`{"prompt": "a", "stream": true}`, func() { equal(t, "a stream's turns", f.bodies.inUse(), 0) })
}

func TestSmallBodiesWithLargeResultsTakeATurn(t *testing.T) {
	f := start(t, defaults(), endless, ranker, "tasks/bert-answers", "encoders/bert-masks", "encoders/bert-labels", "encoders/bert-tags")
	many, text := `["a"`+strings.Repeat(`, "a"`, 1000)+`]`, asJSON(strings.Repeat("a ", 200))
	for _, c := range []struct{ endpoint, fields string }{
		{"rerank", `"query": ` + text + `, "documents": ` + many},
		{"answer", `"question": "Who?", "input": ` + many},
		{"tag", `"input": "a` + strings.Repeat(" ", 20000) + `"`},
		{"classify", `"input": ` + many},
		{"fill-mask", `"top_k": 100, "input": ` + asJSON(slices.Repeat([]string{strings.Repeat("[MASK]", 20)}, 22))},
		{"chat/completions", question + `, "n": 32, "logprobs": true, "top_logprobs": 20, "logit_bias": {"48": 100}, "stop": "Q"`},
		{"chat/completions", question + `, "n": 32, "guided_json": {}, "max_tokens": 1`},
		{"completions", `"prompt": ` + text + `, "n": 32, "echo": true, "max_tokens": 0, "logprobs": 20`},
	} {
		f.watch(c.endpoint, "{"+c.fields+"}", func() { equal(t, "the turns of "+c.endpoint, f.results.inUse(), 1) })
	}
	f.watch("chat/completions", "{"+greedy+question+`, "guided_json": {}, "logprobs": true}`, func() { equal(t, "a small result's turns", f.results.inUse(), 0) })
}

func TestTooManyGuessesAreRefused(t *testing.T) {
	start(t, defaults(), "encoders/roberta-masks").try("fill-mask", `"top_k": 100, "input": "`+strings.Repeat("[MASK]<mask>", 5243)+`"`).
		refused(t, http.StatusBadRequest, "input", "1048600 guesses")
}

func TestALongAnswerIsSentAsItIsWritten(t *testing.T) {
	f, sends := start(t, defaults(), embedder), 0
	body := f.watch("embeddings", `{"input": ["a"`+strings.Repeat(`, "a"`, maxInputs-1)+`]}`, func() { sends++ })
	var list struct{ Data []struct{ Index int } }
	check(t, json.Unmarshal([]byte(body), &list))
	equal(t, "the last index", list.Data[maxInputs-1].Index, maxInputs-1)
	equal(t, "the sends", sends, len(body)/sendBytes+1)
}
