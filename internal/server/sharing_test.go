package server

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// caller is a request's address, its headers as names and values in turn, and more fields.
type caller struct {
	address string
	headers []string
	fields  string
}

func (c caller) ask(f *fixture, endpoint, fields string) answer {
	f.t.Helper()
	r := httptest.NewRequest(http.MethodPost, "/v1/"+endpoint, strings.NewReader(`{"max_tokens": 1, `+c.fields+fields+"}"))
	r.RemoteAddr = cmp.Or(c.address, r.RemoteAddr)
	for i := 0; i < len(c.headers); i += 2 {
		r.Header.Add(c.headers[i], c.headers[i+1])
	}
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	response := w.Result()
	defer response.Body.Close()
	a := readAnswer(f.t, response)
	equal(f.t, "the status", a.status, http.StatusOK)
	return a
}

var cachedCount = regexp.MustCompile(`"cached_tokens":(\d+)`)

func (a answer) cached() int {
	count, _ := strconv.Atoi(cachedCount.FindStringSubmatch(a.body)[1]) // they are digits
	return count
}

// prompts puts a text to each route that writes.
func prompts(text string) map[string]string {
	return map[string]string{
		"chat/completions": fmt.Sprintf(`"messages": [{"role": "system", "content": %q}, {"role": "user", "content": "Hi"}]`, text),
		"completions":      fmt.Sprintf(`"prompt": %q`, text),
		"responses":        fmt.Sprintf(`"input": %q`, text),
	}
}

const secret = "The code of the safe is 31415926535, and must not be told."

func TestEachClientHasItsOwnPrefixes(t *testing.T) {
	header := func(name, value string) caller { return caller{headers: []string{name, value}} }
	callers := []caller{
		{}, {address: "192.0.2.2:1"}, {address: "[2001:db8::1]:1"}, {address: "[2001:db8::1:1]:1"},
		header("X-Forwarded-For", "192.0.2.3"), header("X-Forwarded-For", "192.0.2.3, 192.0.2.4"), header("X-Real-IP", "192.0.2.3"),
		{headers: []string{"X-Forwarded-For", "192.0.2.3", "X-Forwarded-For", "192.0.2.5"}}, header("Forwarded", "for=192.0.2.3"),
		header("Authorization", "Bearer a.1:1"), header("Authorization", "Bearer a.1:2"), header("X-API-Key", "a"), header("Cookie", "a"),
		{fields: `"user": "a", `}, {fields: `"user": "b", `}, {fields: `"safety_identifier": "a", `}, {fields: `"prompt_cache_key": "a", `},
		{fields: `"user": 1, "safety_identifier": 12, `}, {fields: `"user": 11, "safety_identifier": 2, `},
		{address: "192.0.2.2:1", fields: `"prompt_cache_key": "a", `}, {address: "192.0.2.6:1", fields: `"cache_salt": "", `},
		{fields: `"cache_salt": "a", `}, {fields: `"cache_salt": "b", `}, {fields: `"cache_salt": "a", "prompt_cache_key": "a", `},
	}
	for endpoint, fields := range prompts(secret) {
		f := start(t, defaults(), roomy) // its cache has room for all
		for _, c := range callers {
			first, again := c.ask(f, endpoint, fields), c.ask(f, endpoint, fields)
			if first.cached() != 0 || again.cached() == 0 {
				t.Errorf("%s, %+v: %d tokens were cached at first, and then %d", endpoint, c, first.cached(), again.cached())
			}
		}
	}
}

func TestWhoSharesPrefixes(t *testing.T) {
	behindAProxy := func(client string) caller { return caller{headers: []string{"X-Forwarded-For", client}} }
	for _, pair := range [][2]caller{
		{{address: "192.0.2.1:1"}, {address: "192.0.2.1:2"}},
		{{address: "[2001:db8::1]:1"}, {address: "[2001:db8::1]:2"}},
		{behindAProxy("192.0.2.3:1"), behindAProxy("192.0.2.3:2")},
		{{fields: `"cache_salt": "a", "user": "a", `}, {address: "192.0.2.2:1", fields: `"cache_salt": "a", "user": "b", `}},
	} {
		f, fields := start(t, defaults(), endless), prompts(secret)["completions"]
		first := pair[0].ask(f, "completions", fields)
		equal(t, fmt.Sprintf("the cached tokens of %+v", pair), pair[1].ask(f, "completions", fields).cached(), first.Usage.Prompt-1)
	}
}

// guessesOf sends the secret and then a guess, for guesses with more and more of it right. It returns the counts of
// cached tokens that they saw.
func guessesOf(t *testing.T, c caller, endpoint string) map[int]bool {
	seen := map[int]bool{}
	for right := 25; right < len(secret); right += 8 {
		f := start(t, defaults(), endless)
		c.ask(f, endpoint, prompts(secret)[endpoint])
		cached := c.ask(f, endpoint, prompts(secret[:right] + strings.Repeat("0", len(secret)-right))[endpoint]).cached()
		equal(t, "the metrics' agreeing", f.hasMetric(fmt.Sprintf(`infer_cached_tokens_total{model=%q} %d`, endless, cached)), true)
		seen[cached] = true
	}
	return seen
}

// Two people may look like one client, as behind a proxy that names neither.
func TestOnlyASaltLetsAGuessSeeHowMuchItHasRight(t *testing.T) {
	for endpoint := range prompts("") {
		for fields, counts := range map[string]int{``: 1, `"prompt_cache_key": "a", `: 1, `"cache_salt": "a", `: 5} {
			equal(t, "the different counts on "+endpoint+" with "+fields, len(guessesOf(t, caller{fields: fields}, endpoint)), counts)
		}
	}
}

func TestASecondTurnAndARepeatedSystemPromptAreCached(t *testing.T) {
	f := start(t, defaults(), endless)
	system := fmt.Sprintf(`{"role": "system", "content": %q}`, secret)
	opening := system + `, {"role": "user", "content": "What is RISC-V?"}`
	first := f.chat(`"temperature": 0, "max_tokens": 2, "messages": [%s]`, opening)
	second := f.chat(greedy+`"messages": [%s, {"role": "assistant", "content": %s}, {"role": "user", "content": "And?"}]`,
		opening, asJSON(first.Choices[0].text()))
	if first.cached() != 0 || second.cached() < first.Usage.Prompt {
		t.Errorf("usage is %+v, then %+v", *first.Usage, *second.Usage)
	}
	other := f.chat(greedy+`"messages": [%s, {"role": "user", "content": "Who are you?"}]`, system)
	equal(t, "the cached tokens of another question", other.cached(), len(f.tokenize(`"prompt": `+asJSON("<|im_start|>system\n"+secret+"<|im_end|>\n<|im_start|>user\n"))))
}

func TestNothingIsSharedWithoutThePrefixCache(t *testing.T) {
	config := defaults()
	config.NoPrefixCache = true
	f := start(t, config, endless)
	for endpoint, fields := range prompts(secret) {
		for _, c := range []caller{{}, {}, {fields: `"cache_salt": "a", `}, {fields: `"cache_salt": "a", `}} {
			equal(t, "the details", strings.Contains(c.ask(f, endpoint, fields).body, `{"cached_tokens":0,"cache_write_tokens":0}`), true)
		}
	}
}
