//go:build openai

package server

import (
	"encoding/json"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

func startWithClient(t *testing.T) (client openai.Client, schema openai.FunctionParameters) {
	check(t, json.Unmarshal([]byte(tripSchema), &schema))
	return openai.NewClient(option.WithBaseURL(start(t, defaults(), roomy).url+"/v1"), option.WithAPIKey("none")), schema
}

func TestOpenAIClientWithSchemasAndTools(t *testing.T) {
	client, schema := startWithClient(t)
	chat := openai.ChatCompletionNewParams{Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Where?")}, Seed: openai.Int(1)}
	typed := chat
	typed.ResponseFormat.OfJSONSchema = &openai.ResponseFormatJSONSchemaParam{JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{Name: "trip", Schema: schema}}
	answer, err := client.Chat.Completions.New(t.Context(), typed)
	check(t, err)
	checkTrip(t, answer.Choices[0].Message.Content)

	chat.Tools = append(chat.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "go", Parameters: schema}))
	chat.ToolChoice = openai.ToolChoiceOptionFunctionToolChoice(openai.ChatCompletionNamedToolChoiceFunctionParam{Name: "go"})
	answer, err = client.Chat.Completions.New(t.Context(), chat)
	check(t, err)
	call := answer.Choices[0].Message.ToolCalls[0]
	equal(t, "the name and the finish", call.Function.Name+" "+answer.Choices[0].FinishReason, "go tool_calls")
	checkTrip(t, call.Function.Arguments)

	stream := client.Chat.Completions.NewStreaming(t.Context(), chat)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		equal(t, "a chunk's being accepted", whole.AddChunk(stream.Current()), true)
	}
	check(t, stream.Err())
	equal(t, "the streamed arguments", whole.Choices[0].Message.ToolCalls[0].Function.Arguments, call.Function.Arguments)

	chat.Messages = append(chat.Messages, answer.Choices[0].Message.ToParam(), openai.ToolMessage("Booked", call.ID))
	second, err := client.Chat.Completions.New(t.Context(), chat)
	check(t, err)
	equal(t, "the prompt's holding the call", second.Usage.PromptTokens > answer.Usage.TotalTokens, true)
}

func TestOpenAIClientWithResponses(t *testing.T) {
	client, schema := startWithClient(t)
	ask := responses.ResponseNewParams{Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Where?")}, Temperature: openai.Float(0)}
	typed := ask
	typed.Text.Format = responses.ResponseFormatTextConfigParamOfJSONSchema("trip", schema)
	answer, err := client.Responses.New(t.Context(), typed)
	check(t, err)
	checkTrip(t, answer.OutputText())

	stream, text, last := client.Responses.NewStreaming(t.Context(), typed), "", responses.ResponseStreamEventUnion{}
	for stream.Next() {
		last = stream.Current()
		text += last.Delta
	}
	check(t, stream.Err())
	equal(t, "the streamed text", text, answer.OutputText())
	equal(t, "the last event", last.Type+last.Response.OutputText(), "response.completed"+text)

	ask.Tools = append(ask.Tools, responses.ToolParamOfFunction("go", schema, true))
	ask.ToolChoice.OfFunctionTool = &responses.ToolChoiceFunctionParam{Name: "go"}
	answer, err = client.Responses.New(t.Context(), ask)
	check(t, err)
	call := answer.Output[0].AsFunctionCall()
	equal(t, "the name", call.Name, "go")
	checkTrip(t, call.Arguments)
}
