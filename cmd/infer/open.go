package main

import (
	"context"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
	"github.com/infer/infer/internal/machine"
)

// openModel is Engine.Open, with a word about a precision that does not apply, and memory that will be short later.
func openModel(ctx context.Context, engine *infer.Engine, name string, options infer.ModelOptions) (*infer.Model, error) {
	model, err := engine.Open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	if engine.Precision() != "exact" && model.Precision() != engine.Precision() {
		console.Notef("note: %s is quantised already, so --precision %s changes only the weights that are not", name, engine.Precision())
	}
	if engine.GPU() == nil {
		warnOfLargeCache(model.Info(), 0)
	}
	return model, nil
}

// warnOfLargeCache takes the size of any weights that are still to be loaded.
func warnOfLargeCache(info infer.ModelInfo, weightBytes int64) {
	available, known := machine.AvailableMemory()
	room := machine.CacheShare(available - weightBytes)
	if known && info.CacheBytes > room {
		console.Notef("warning: the KV cache for a full context of %d tokens takes %s, and memory has room for %s: "+
			"a text that outgrows it will fail, unless you lower --context", info.Context, machine.FormatBytes(info.CacheBytes), machine.FormatBytes(room))
	}
}
