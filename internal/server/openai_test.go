//go:build openai

// OpenAI's client takes minutes to compile, hence the build tag.

package server

import (
	"errors"
	"net/http"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func TestOpenAIClient(t *testing.T) {
	config := defaults()
	config.APIKey = "secret"
	f := start(t, config, endless, embedder)
	client := openai.NewClient(option.WithBaseURL(f.url+"/v1"), option.WithAPIKey("secret"))
	want := references(t, endless)[1]
	chat := openai.ChatCompletionNewParams{
		Model: endless, Temperature: openai.Float(0), MaxCompletionTokens: openai.Int(16),
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.DeveloperMessage(want.System),
			openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{openai.TextContentPart(want.Prompt)}),
		},
	}

	t.Run("chat", func(t *testing.T) {
		params := chat
		params.Logprobs, params.TopLogprobs = openai.Bool(true), openai.Int(2)
		answer, err := client.Chat.Completions.New(t.Context(), params)
		check(t, err)
		equal(t, "text", answer.Choices[0].Message.Content, want.Text)
		near(t, "logprob", answer.Choices[0].Logprobs.Content[0].TopLogprobs[1].Logprob, want.Steps[0].Logprobs[1])

		params.Messages = append(params.Messages, answer.Choices[0].Message.ToParam(), openai.UserMessage("And?"))
		second, err := client.Chat.Completions.New(t.Context(), params)
		check(t, err)
		equal(t, "the first turn's being cached", second.Usage.PromptTokensDetails.CachedTokens >= answer.Usage.PromptTokens, true)
	})

	t.Run("streaming", func(t *testing.T) {
		params := chat
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		stream := client.Chat.Completions.NewStreaming(t.Context(), params)
		var whole openai.ChatCompletionAccumulator
		for stream.Next() {
			equal(t, "a chunk's being accepted", whole.AddChunk(stream.Current()), true)
		}
		check(t, stream.Err())
		equal(t, "text and finish", whole.Choices[0].Message.Content+whole.Choices[0].FinishReason, want.Text+want.Finish)
		equal(t, "tokens", int(whole.Usage.TotalTokens), len(want.PromptTokens)+len(want.Tokens))
	})

	t.Run("completions", func(t *testing.T) {
		params := openai.CompletionNewParams{Model: endless, Temperature: openai.Float(0)}
		for _, id := range want.PromptTokens {
			params.Prompt.OfArrayOfTokens = append(params.Prompt.OfArrayOfTokens, int64(id))
		}
		answer, err := client.Completions.New(t.Context(), params)
		check(t, err)
		equal(t, "text", answer.Choices[0].Text, want.Text)
		stream, text := client.Completions.NewStreaming(t.Context(), params), ""
		for stream.Next() {
			text += stream.Current().Choices[0].Text
		}
		check(t, stream.Err())
		equal(t, "streamed text", text, want.Text)
	})

	t.Run("embeddings", func(t *testing.T) {
		want := encoderReferences(t, embedder, plainEmbedding)[0]
		answer, err := client.Embeddings.New(t.Context(), openai.EmbeddingNewParams{
			Model: embedder, Input: openai.EmbeddingNewParamsInputUnion{OfString: openai.String(want.Text)},
		})
		check(t, err)
		sameVector(t, answer.Data[0].Embedding, want.Vector)
	})

	t.Run("models", func(t *testing.T) {
		page, err := client.Models.List(t.Context())
		check(t, err)
		model, err := client.Models.Get(t.Context(), page.Data[1].ID)
		check(t, err)
		equal(t, "id", model.ID, embedder)
	})

	t.Run("errors", func(t *testing.T) {
		_, err := client.Chat.Completions.New(t.Context(), chat, option.WithAPIKey("wrong"))
		if e, ok := errors.AsType[*openai.Error](err); !ok || e.StatusCode != http.StatusUnauthorized || e.Code != "invalid_api_key" {
			t.Errorf("got %v", err)
		}
	})
}
