package tokenizer

import "context"

// EncodeBare is EncodeInput for one text that already spells its special tokens, so none are added.
func (t *Tokenizer) EncodeBare(ctx context.Context, text string, maxTokens int) (Encoding, error) {
	texts, err := t.readInput(ctx, Input{Text: text, MaxTokens: maxTokens})
	if err != nil {
		return Encoding{}, err
	}
	partial := texts[0].partial
	var dropped []int
	if maxTokens != 0 {
		dropped = t.truncate(&texts, maxTokens)
	}
	encoding := plainLayout().single.fill(texts, false)
	encoding.Dropped, encoding.Partial = dropped, partial
	return encoding, nil
}
