package server

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const embedder, ranker = "encoders/sentence-mean", "encoders/bert-ranks"

// encoderReference is what sentence-transformers gave.
type encoderReference struct {
	Task, Text   string
	Pair, Prefix *string
	Tokens       []int
	Vector       []float64
	Score        float64
}

func encoderReferences(t testing.TB, name string, wanted func(encoderReference) bool) []encoderReference {
	t.Helper()
	cases := readExpected[struct{ Cases []encoderReference }](t, name).Cases
	if cases = slices.DeleteFunc(cases, func(c encoderReference) bool { return !wanted(c) }); len(cases) < 3 {
		t.Fatalf("%s has only %d such cases", name, len(cases))
	}
	return cases
}

func plainEmbedding(c encoderReference) bool {
	return c.Task == "embed" && c.Pair == nil && c.Prefix == nil
}

func sameVector(t testing.TB, got, want []float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("the vector has %d values, want %d", len(got), len(want))
	}
	for i := range want {
		near(t, "a vector's value", got[i], want[i])
	}
}

type embedded[V any] struct {
	Index     int
	Embedding V
	Truncated bool
}

// embed returns the vectors as V, in which encoding/json reads base64 as bytes.
func embed[V any](f *fixture, fields string, args ...any) []embedded[V] {
	f.t.Helper()
	var body struct{ Data []embedded[V] }
	check(f.t, json.Unmarshal([]byte(f.post("embeddings", fields, args...).body), &body))
	return body.Data
}

func TestEmbeddingsFromADecoderWithPromptsAndDimensions(t *testing.T) {
	const decoder = "sentences/qwen3-last"
	f := start(t, defaults(), decoder, endless)
	type reference struct {
		Text       string
		PromptName string `json:"prompt_name"`
		Prefix     *string
		Vector     []float64
	}
	for _, c := range readExpected[struct{ Cases []reference }](t, decoder).Cases {
		if c.Prefix == nil {
			got := embed[[]float64](f, `"input": %s, "prompt_name": %q, "dimensions": %d`, asJSON(c.Text), c.PromptName, len(c.Vector))
			sameVector(t, got[0].Embedding, c.Vector)
		}
	}
	// It can generate too, but is not the default for that.
	for field, want := range map[string]string{"": endless, decoder: decoder} {
		var body struct{ Model string }
		check(t, json.Unmarshal([]byte(f.post("completions", `"model": %q, "prompt": "a", "max_tokens": 1`, field).body), &body))
		equal(t, "the model", body.Model, want)
	}
}

func TestIDsThatNoSpecialTokensVouchForMustBeAskedFor(t *testing.T) {
	for _, name := range []string{"sentences/qwen3-bare", "sentences/model2vec"} {
		f := start(t, defaults(), name)
		equal(t, "unchecked vectors", len(embed[[]float64](f, `"input": [2, 9, 3], "check_token_ids": false`)), 1)
		f.send(http.MethodPost, "/v1/embeddings", strings.NewReader(`{"input": [2, 9, 3]}`)).refused(t, 400, "input", "check_token_ids")
	}
}

func TestEmbeddingsMatchSentenceTransformers(t *testing.T) {
	f, cases := start(t, defaults(), endless, embedder), encoderReferences(t, embedder, plainEmbedding)
	var texts []string
	var ids [][]int
	for _, c := range cases {
		texts, ids = append(texts, c.Text), append(ids, c.Tokens)
	}
	for input, count := range map[string]int{asJSON(texts[0]): 1, asJSON(ids[0]): 1, asJSON(texts): len(cases), asJSON(ids): len(cases)} {
		floats := embed[[]float64](f, `"input": %s`, input)
		packed := embed[[]byte](f, `"input": %s, "encoding_format": "base64", "dimensions": %d`, input, len(cases[0].Vector))
		equal(t, "vectors", [2]int{len(floats), len(packed)}, [2]int{count, count})
		for i, got := range floats {
			equal(t, "index", got.Index, i)
			sameVector(t, got.Embedding, cases[i].Vector)
			unpacked := make([]float32, len(packed[i].Embedding)/4)
			_, err := binary.Decode(packed[i].Embedding, binary.LittleEndian, unpacked)
			check(t, err)
			equal(t, "the unpacked vector", asJSON(unpacked), asJSON(got.Embedding))
		}
	}
	equal(t, "tokens", f.post("embeddings", `"input": %s`, asJSON(texts)).Usage.Total, len(slices.Concat(ids...)))
}

func TestIDsNeedBothSpecialTokensUnlessTheCheckIsOff(t *testing.T) {
	f, ids := start(t, defaults(), embedder), encoderReferences(t, embedder, plainEmbedding)[0].Tokens
	for _, bare := range [][]int{ids[1:], ids[:len(ids)-1], ids[:1]} {
		f.send(http.MethodPost, "/v1/embeddings", strings.NewReader(`{"input": `+asJSON(bare)+"}")).
			refused(t, http.StatusBadRequest, "input", "special tokens")
		equal(t, "tokens", f.post("embeddings", `"input": %s, "check_token_ids": false`, asJSON(bare)).Usage.Total, len(bare))
	}
}

func TestTheDefaultModelIsTheOneTrainedForTheTask(t *testing.T) {
	equal(t, "the model", start(t, defaults(), ranker, embedder).post("embeddings", `"input": "a"`).Model, embedder)
	equal(t, "the only model", start(t, defaults(), ranker).post("embeddings", `"input": "a"`).Model, ranker)
}

func TestCutTextsAreMarked(t *testing.T) {
	data := embed[[]float64](start(t, defaults(), embedder), `"input": ["a", %q]`, strings.Repeat("a ", 600))
	equal(t, "being cut", [2]bool{data[0].Truncated, data[1].Truncated}, [2]bool{false, true})
}

func TestRerankMatchesCrossEncoder(t *testing.T) {
	const query = "Which city is the capital?"
	f := start(t, defaults(), embedder, ranker)
	cases := encoderReferences(t, ranker, func(c encoderReference) bool { return c.Task == "rerank" && c.Text == query })
	documents := []string{fmt.Sprintf(`{"text": %s}`, asJSON(cases[0].Pair))}
	for _, c := range cases[1:] {
		documents = append(documents, asJSON(c.Pair))
	}
	type result struct {
		Index    int
		Score    float64 `json:"relevance_score"`
		Document *struct{ Text string }
	}
	rerank := func(fields string) []result {
		var body struct{ Results []result }
		a := f.post("rerank", `%s"query": %q, "documents": [%s]`, fields, query, strings.Join(documents, ","))
		check(t, json.Unmarshal([]byte(a.body), &body))
		return body.Results
	}
	all := rerank("")
	equal(t, "results", len(all), len(cases))
	equal(t, "being best first", slices.IsSortedFunc(all, func(a, b result) int { return cmp.Compare(b.Score, a.Score) }), true)
	for _, got := range all {
		near(t, "score", got.Score, cases[got.Index].Score)
		equal(t, "document", got.Document.Text, *cases[got.Index].Pair)
	}
	all[0].Document, all[1].Document = nil, nil
	equal(t, "the best two", asJSON(rerank(`"top_n": 2, "return_documents": false, `)), asJSON(all[:2]))
}

func TestRefusedEncoderRequests(t *testing.T) {
	f := start(t, defaults(), embedder, ranker)
	many := `[` + strings.Repeat(`"a",`, maxInputs-1) + `"a"]`
	for _, c := range []struct {
		endpoint, fields string
		status           int
		param, words     string
	}{
		{"embeddings", `"input": []`, 400, "input", "1 to 2048"},
		{"embeddings", `"input": ["a", ` + many[1:], 400, "input", "1 to 2048"},
		{"embeddings", `"input": ["a", null]`, 400, "input", "item 1"},
		{"embeddings", `"input": [99999], "check_token_ids": false`, 400, "", "outside the vocabulary"},
		{"embeddings", `"input": [[4438, 656, 358]]`, 400, "input", "check_embedding_ctx_length=False"},
		{"embeddings", `"input": ["a", [44, 65, 35]]`, 400, "input", `"check_token_ids": false`},
		{"embeddings", `"input": "a", "dimensions": 25`, 400, "dimensions", "24"},
		{"embeddings", `"input": "a", "prompt_name": "lost"`, 400, "prompt_name", "search"},
		{"embeddings", `"input": "a", "encoding_format": "int8"`, 400, "encoding_format", "base64"},
		{"embeddings", `"truncate": false, "input": "` + strings.Repeat("a ", 600) + `"`, 400, "", "shorten"},
		{"rerank", `"documents": ["a"]`, 400, "query", "given"},
		{"rerank", `"query": "a", "documents": [{"image": "b"}]`, 400, "documents", "item 0"},
		{"rerank", `"query": "` + strings.Repeat("a", 513) + `", "documents": ` + many, 400, "query", "at most 512 bytes"},
		{"rerank", `"query": "a", "documents": ["b"], "model": "` + embedder + `"`, 400, "model", "rerank"},
		{"chat/completions", question, 404, "model", "--model"},
	} {
		f.try(c.endpoint, c.fields).refused(t, c.status, c.param, c.words)
	}
}
