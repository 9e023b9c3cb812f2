package network

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/infer/infer/internal/text/jsontree"
)

// Chat says that a model's texts go through its chat template, and how.
type Chat struct {
	// InParts makes a message's content a list of typed parts, and not a string.
	InParts bool
	// KeepsEnd says that a text which is cut still ends with what the template writes after it.
	KeepsEnd bool
	// Variables is an object of those that the template is given.
	Variables *jsontree.Node
}

// processing is processing_kwargs: what the tokenizer and the chat template are called with. Its other groups are for
// pictures and sound.
type processing struct {
	Common arguments `json:"common"`
	Text   arguments `json:"text"`
	Chat   arguments `json:"chat_template"`
}

// arguments keep their order, for the template's sake.
type arguments struct{ jsontree.Node }

func (a *arguments) UnmarshalJSON(text []byte) error {
	tree, err := jsontree.Parse(text)
	if err != nil {
		return err
	}
	if tree.Kind != jsontree.Object && tree.Kind != jsontree.Null {
		return errors.New("a group of processing_kwargs must be an object")
	}
	a.Node = *tree
	return nil
}

var (
	// usualValues are those of the tokenizer's arguments that give the tokens of one text as we make them.
	usualValues = map[string][]string{
		"truncation": {"true", "longest_first"}, "padding": {"true", "false", "longest", "do_not_pad"},
		"add_special_tokens": {"true"}, "return_attention_mask": {"true"},
	}
	harmlessToTokens = []string{"return_tensors", "padding_side", "pad_to_multiple_of", "logits_to_keep", "verbose"}
	// sizeArguments reach the tokenizer even from among the template's.
	sizeArguments = []string{"max_length", "truncation", "padding", "return_tensors"}
	// otherChatArguments are no variables: they change what apply_chat_template does.
	otherChatArguments = []string{
		"chat_template", "continue_final_message", "tools", "documents", "tokenize", "return_dict", "tokenizer_kwargs", "return_assistant_tokens_mask",
	}
)

// readInputForm learns how a text becomes tokens. Of two groups with the same argument, the later one counts.
func (s *Sentence) readInputForm(f transformerFile) error {
	p := f.Processing
	if f.textModality() == "text" {
		return cmp.Or(p.Text.each(s.followTokenizerArgument), p.Common.each(s.followTokenizerArgument))
	}
	format := f.Modalities["message"].Format
	switch {
	case format != "flat" && format != "structured":
		return fmt.Errorf(`the format of modality_config's "message" is %.40q: make it "flat" or "structured", as the chat template needs`, format)
	case f.Lowers:
		return errors.New(`do_lower_case is not supported with modality_config's "message": save the model again with sentence-transformers`)
	}
	s.Chat = &Chat{InParts: format == "structured", KeepsEnd: true, Variables: jsontree.Member("add_generation_prompt", jsontree.Flag(false))}
	return cmp.Or(p.Common.each(s.followTokenizerArgument), p.Text.each(s.followTokenizerArgument), p.Chat.each(s.followChatArgument))
}

func (a *arguments) each(follow func(name string, value *jsontree.Node) bool) error {
	for i, name := range a.Keys {
		if !follow(name, a.Items[i]) {
			return fmt.Errorf("%.40q: %.40s in processing_kwargs is not supported: remove it, if the model's results can do without", name, a.Items[i])
		}
	}
	return nil
}

func (s *Sentence) followTokenizerArgument(name string, value *jsontree.Node) (followed bool) {
	if name != "max_length" {
		return slices.Contains(harmlessToTokens, name) || slices.Contains(usualValues[name], value.Text)
	}
	limit, err := strconv.ParseUint(value.Text, 10, 31)
	s.MaxTokens = cmp.Or(int(limit), s.MaxTokens)
	return err == nil && limit > 0 || value.Kind == jsontree.Null
}

func (s *Sentence) followChatArgument(name string, value *jsontree.Node) (followed bool) {
	isOff := value.Kind == jsontree.Null || value.Text == "false"
	switch {
	case slices.Contains(sizeArguments, name):
		return s.followTokenizerArgument(name, value)
	case slices.Contains(otherChatArguments, name):
		return isOff
	case name == "restore_suffix":
		s.Chat.KeepsEnd = !isOff
	default:
		s.Chat.Variables.Set(name, value)
	}
	return true
}
