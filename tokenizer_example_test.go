package infer_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/infer/infer"
)

// This cuts a text into pieces of eight tokens.
func ExampleTokenizer_Offsets() {
	tokenizer := must(infer.OpenTokenizer(context.Background(), "testdata/encoders/bert-masks", nil))

	text := "Café \xff你好, the quick brown fox jumps!"
	for piece := range slices.Chunk(must(tokenizer.Offsets(text)), 8) {
		first, last := piece[0], piece[len(piece)-1]
		fmt.Printf("%q\n", text[first.Start:last.End])
	}
	// Output:
	// "Café \xff你好, the quick brown fox"
	// "jumps!"
}
