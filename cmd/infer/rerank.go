package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/cli/texts"
)

// ranking is the documents so far. With a top-k it holds at most twice that many.
type ranking struct {
	job     *bulkJob
	query   string
	topK    int
	results []result
}

func newRerankCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rerank --query text [document...]",
		Short: "Sort documents by how well they answer a query",
		Example: `  infer rerank --query "How big is Berlin?" "Berlin has 3.7 million people." "Paris is in France."
  infer rerank --query "how do tides work" --input passages.txt --top-k 10 --json`,
	}
	var r ranking
	cmd.Flags().StringVar(&r.query, "query", "", "the `text` that the documents should answer")
	cmd.Flags().IntVar(&r.topK, "top-k", 0, "print this many documents (default all)")
	r.job = newBulkJob(cmd, infer.TaskRerank, "ms-marco", r.score)
	r.job.accept, r.job.finish = r.add, r.print
	cmd.RunE = r.job.runAfter(func() error {
		if r.query == "" {
			return usagef(`rerank needs a query: --query "some text"`)
		}
		return checkTopK(r.topK, 0)
	})
	return cmd
}

func (r *ranking) score(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
	documents := make([]string, len(inputs))
	for i, input := range inputs {
		documents[i] = input.Text
		if input.Pair != nil {
			return nil, usagef(`a document is paired with --query, so it cannot have a "pair" of its own`)
		}
	}
	ranks, err := model.Rerank(ctx, r.query, documents...)
	results := make([]result, len(ranks))
	for _, ranked := range ranks {
		if ranked.Truncated && r.job.noTruncate {
			return nil, fmt.Errorf("the query and the document have over %d tokens, the model's limit: shorten or split them", ranked.Tokens)
		}
		results[ranked.Index] = result{
			Text: new(documents[ranked.Index]), Score: new(ranked.Score), Truncated: ranked.Truncated, tokens: ranked.Tokens,
		}
	}
	return results, err
}

func (r *ranking) add(_ texts.Text, document result) error {
	r.results = append(r.results, document)
	if len(r.results) == 2*r.topK {
		r.keepBest()
	}
	return nil
}

func (r *ranking) keepBest() {
	slices.SortFunc(r.results, func(a, b result) int { return cmp.Or(cmp.Compare(*b.Score, *a.Score), a.Line-b.Line) })
	r.results = firstOf(r.results, r.topK)
}

func (r *ranking) print() (err error) {
	r.keepBest()
	for _, document := range r.results {
		if r.job.json {
			err = console.WriteJSON(r.job.stdout, document)
		} else {
			_, err = fmt.Fprintf(r.job.stdout, "%8.4f  %d: %s\n", *document.Score, document.Line, excerpt(*document.Text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
