package server

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// greedy is how the references were made.
const greedy = `"temperature": 0, "max_tokens": 16, `

func TestChatMatchesTransformers(t *testing.T) {
	f := start(t, defaults(), stopping, endless, base)
	for _, name := range []string{stopping, endless, base} {
		for _, want := range references(t, name) {
			messages := fmt.Sprintf(`{"role": "user", "content": %s}`, asJSON(want.Prompt))
			if want.System != "" {
				messages = fmt.Sprintf(`{"role": "system", "content": %s}, %s`, asJSON(want.System), messages)
			}
			a := f.chat(greedy+`"model": %q, "messages": [%s]`, name, messages)
			equal(t, "object and model", a.Object+" "+a.Model, "chat.completion "+name)
			equal(t, "role", a.Choices[0].Message.Role, "assistant")
			equal(t, "finish", a.Choices[0].Finish, want.Finish)
			equal(t, "usage", [3]int{a.Usage.Prompt, a.Usage.Completion, a.Usage.Total},
				[3]int{len(want.PromptTokens), len(want.Tokens), len(want.PromptTokens) + len(want.Tokens)})
			if name != base { // where transformers, unlike a stream, can take back the valid start of a run of broken bytes
				equal(t, "text", a.Choices[0].Message.Content, want.Text)
			}
		}
	}
}

func TestSpellingsOfOneRequest(t *testing.T) {
	f := start(t, defaults(), endless)
	const system, user = `{"role": "system", "content": "A\nB"}`, `{"role": "user", "content": "What?"}`
	const messages = `"messages": [` + system + `, ` + user + `]`
	summary := func(a answer) string { return fmt.Sprint(a.Usage.Prompt, a.Usage.Completion, a.Choices[0].text()) }
	want := summary(f.chat(greedy + messages))
	for _, fields := range []string{
		`"temperature": 0, "max_completion_tokens": 16, ` + messages,
		`"temperature": 0, "max_completion_tokens": 16, "max_tokens": 3, ` + messages,
		`"top_p": 0, "max_tokens": 16, ` + messages,
		`"top_k": 1, "max_tokens": 16, ` + messages,
		`"min_p": 1, "max_tokens": 16, ` + messages,
		greedy + `"messages": [{"role": "developer", "content": [{"type": "text", "text": "A"}, {"type": "text", "text": "B"}]}, ` + user + `]`,
		greedy + `"stop": [ ], "seed": null, "tools": [], "tool_choice": "none", "n": 1, "user": "u", "presence_penalty": 0.0, ` +
			`"response_format": {"type": "text"}, "logit_bias": { }, "audio": null, "stream": false, ` + messages,
	} {
		equal(t, fields, summary(f.chat("%s", fields)), want)
	}
}

func TestTemperatureIsOneUnlessSet(t *testing.T) {
	f := start(t, defaults(), endless)
	text := func(fields string) string { return f.chat(`"max_tokens": 32, %s, `+question, fields).Choices[0].text() }
	unset := text(`"seed": 1`)
	equal(t, "the text at 1", text(`"seed": 1, "temperature": 1`), unset)
	for _, fields := range []string{`"seed": 1, "temperature": 0`, `"seed": 2`, `"seed": 1, "repeat_penalty": 5`} {
		if text(fields) == unset {
			t.Errorf("%s changes nothing", fields)
		}
	}
}

func TestStop(t *testing.T) {
	f := start(t, defaults(), endless)
	// The stop string starts in the middle of one token, and ends in the middle of a later one.
	want, _, found := strings.Cut(references(t, endless)[0].Text, "rWhW")
	equal(t, "the stop string's being there", found, true)
	for _, stop := range []string{`"rWhW"`, `["never", "rWhW"]`} {
		whole := f.chat(greedy+`"stop": %s, `+question, stop).Choices[0]
		equal(t, "text and finish", whole.text()+" "+whole.Finish, want+" stop")
		equal(t, "streamed text", streamedText(f.chat(greedy+`"stop": %s, "stream": true, `+question, stop).chunks(t), 0), want)
	}
}

func TestChatStream(t *testing.T) {
	f, want := start(t, defaults(), stopping), references(t, stopping)[0]
	for _, withUsage := range []bool{false, true} {
		chunks := f.chat(greedy+`"stream": true, "stream_options": {"include_usage": %t}, `+question, withUsage).chunks(t)
		if last := chunks[len(chunks)-1]; withUsage {
			equal(t, "an empty list of choices", strings.Contains(last.body, `"choices":[]`), true)
			equal(t, "usage", last.Usage.Total, len(want.PromptTokens)+len(want.Tokens))
			chunks = chunks[:len(chunks)-1]
		}
		equal(t, "text", streamedText(chunks, 0), want.Text)
		for i, chunk := range chunks {
			equal(t, "object and id", chunk.Object+chunk.ID, "chat.completion.chunk"+chunks[0].ID)
			equal(t, "having the role", chunk.Choices[0].Delta.Role == "assistant", i == 0)
			equal(t, "having the finish", chunk.Choices[0].Finish == want.Finish, i == len(chunks)-1)
			equal(t, "having usage", chunk.Usage != nil, false)
		}
	}
}

func TestCompletionPrompts(t *testing.T) {
	f, cases := start(t, defaults(), endless), references(t, endless)
	turn := func(role, text string) string { return "<|im_start|>" + role + "\n" + text + "<|im_end|>\n" }
	const cue = "<|im_start|>assistant\n"
	texts := []string{turn("user", cases[0].Prompt) + cue, turn("system", cases[1].System) + turn("user", cases[1].Prompt) + cue}
	first := f.complete(`"temperature": 0, "prompt": %s`, asJSON(texts[0]))
	equal(t, "object", first.Object, "text_completion")
	equal(t, "text", first.Choices[0].Text, cases[0].Text)
	equal(t, "text from ids", f.complete(`"temperature": 0, "prompt": %s`, asJSON(cases[0].PromptTokens)).Choices[0].Text, cases[0].Text)
	for _, prompts := range []string{asJSON(texts), asJSON([][]int{cases[0].PromptTokens, cases[1].PromptTokens})} {
		a := f.complete(`"temperature": 0, "n": 2, "prompt": %s`, prompts)
		equal(t, "choices", len(a.Choices), 4)
		equal(t, "prompt tokens", a.Usage.Prompt, len(cases[0].PromptTokens)+len(cases[1].PromptTokens))
		equal(t, "completion tokens", a.Usage.Completion, 4*16)
		for i, c := range a.Choices {
			equal(t, "index", c.Index, i)
			equal(t, "text", c.Text, cases[i/2].Text)
		}
	}
}

func TestChoicesTakeSuccessiveSeeds(t *testing.T) {
	f := start(t, defaults(), endless)
	chunks := f.complete(`"prompt": "a", "seed": 7, "n": 3, "stream": true`).chunks(t)
	for i := range 3 {
		equal(t, "text", streamedText(chunks, i), f.complete(`"prompt": "a", "seed": %d`, 7+i).Choices[0].Text)
	}
}

func TestAnswerEndsWithTheContext(t *testing.T) {
	a := start(t, defaults(), endless).complete(`"temperature": 0, "max_tokens": 9999, "prompt": %s`, asJSON(slices.Repeat([]int{18}, 500)))
	equal(t, "tokens and finish", fmt.Sprint(a.Usage.Total, a.Choices[0].Finish), "512length")
}

func TestLogprobsMatchTransformers(t *testing.T) {
	f, want := start(t, defaults(), endless), references(t, endless)[0]
	const fields = greedy + `"logprobs": true, "top_logprobs": 5, ` + question
	whole := f.chat(fields).Choices[0].Logprobs.Content
	var streamed []scoredToken
	for _, chunk := range f.chat(`"stream": true, ` + fields).chunks(t) {
		streamed = append(streamed, chunk.Choices[0].Logprobs.Content...)
	}
	equal(t, "streamed tokens", asJSON(streamed), asJSON(whole))
	old := f.complete(greedy+`"logprobs": 5, "prompt": %s`, asJSON(want.PromptTokens)).Choices[0].Logprobs
	equal(t, "steps", [2]int{len(whole), len(old.Tokens)}, [2]int{len(want.Tokens), len(want.Tokens)})

	var text []byte
	for i, token := range whole {
		near(t, "logprob", token.Logprob, want.Steps[i].Logprobs[0])
		near(t, "token_logprobs", old.TokenLogprobs[i], want.Steps[i].Logprobs[0])
		equal(t, "tokens", old.Tokens[i], token.Token)
		for rank, logprob := range want.Steps[i].Logprobs {
			near(t, "chat's top_logprobs", token.Top[rank].Logprob, logprob)
			near(t, "completions' top_logprobs", old.Top[i][token.Top[rank].Token], logprob)
		}
		if utf8.Valid(text) {
			equal(t, "text_offset", old.Offsets[i], utf8.RuneCount(text))
		}
		text = append(text, token.Bytes...)
	}
	equal(t, "the bytes", strings.ToValidUTF8(string(text), "\ufffd"), want.Text)

	bare := f.chat(greedy + `"logprobs": true, ` + question)
	equal(t, "having no rivals", strings.Count(bare.body, `"top_logprobs":[]`), len(want.Tokens))
	equal(t, "having none unasked", f.chat(greedy + question).Choices[0].Logprobs == nil, true)
}

func TestSameTokensAloneAndAmongSixteenOthers(t *testing.T) {
	const requests = 17
	fields := func(i int) string {
		return fmt.Sprintf(`"prompt": %q, "seed": %d, "temperature": %d, "max_tokens": 48, "logprobs": 1`,
			strings.Repeat("What is RISC-V? ", i)+fmt.Sprint(i), i, i%2)
	}
	// All have their slots before any has its body, so they arrive together.
	crowded := start(t, defaults(), endless)
	var held []func() answer
	for i := range requests {
		held = append(held, crowded.hold("{"+fields(i)+"}"))
	}
	var together [requests]answer
	var clients sync.WaitGroup
	for i, finish := range held {
		clients.Go(func() { together[i] = finish() })
	}
	clients.Wait()
	for i := range requests {
		equal(t, "tokens and their scores", asJSON(together[i].Choices), asJSON(start(t, defaults(), endless).complete("%s", fields(i)).Choices))
	}
}
