package main

import (
	"context"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

// openModel is Engine.Open, with a word about a precision that does not apply.
func openModel(ctx context.Context, engine *infer.Engine, name string, options infer.ModelOptions) (*infer.Model, error) {
	model, err := engine.Open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	if engine.Precision() != "exact" && model.Precision() != engine.Precision() {
		console.Notef("note: %s is quantised already, so --precision %s changes only the weights that are not", name, engine.Precision())
	}
	return model, nil
}
