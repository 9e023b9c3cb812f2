package infer

import (
	"fmt"

	"github.com/infer/infer/internal/device/budget"
	"github.com/infer/infer/internal/device/kv"
)

// The values of ModelInfo.ContextLimit.
const (
	LimitedByModel  = "model"
	LimitedByOption = "option"
	LimitedByMemory = "memory"
)

// bytesPerToken of the vocabulary are about what the tokenizer, a schema's tables and a pass's logits take.
const bytesPerToken = 400

func (m *Model) cacheLayout() kv.Layout { return m.plan.CacheLayout(m.engine.host.CacheType.Size()) }

// residentBytes is about the memory that the weights take.
func (m *Model) residentBytes() int64 {
	return m.engine.device().WeightBytes(m.info.Parameters, m.info.WeightBytes, m.quantised)
}

// need is what the model will take, as far as that can be told before it loads.
func (m *Model) need() budget.Need {
	const scratchShare = 1.03
	need := budget.Need{Weights: int64(scratchShare*float64(m.residentBytes())) + bytesPerToken*int64(m.info.Vocabulary)}
	if m.info.Can(TaskGenerate) {
		need.LeastState = m.cacheLayout().Bytes(1)
	}
	return need
}

func (m *Model) explain(shortage *budget.Shortage) error {
	place, way, cheaper := "", "free some", "the precision q8 or q4"
	if shortage.IsByLimit {
		way = "allow more"
	} else if m.engine.gpu != nil {
		place, way = " on the GPU", "use the kernel omp"
	}
	if len(m.quantised) > 0 {
		cheaper = "a smaller file of it, at the precision stored"
	}
	return fmt.Errorf("%w%s: %s %v: %s, or use a smaller model or %s", ErrNoMemory, place, m.info.Name, shortage, way, cheaper)
}

// within gives the context of a decoder whose texts have room for so many tokens.
func (info ModelInfo) within(tokens int, layout kv.Layout) ModelInfo {
	if tokens < info.Context {
		info.Context, info.ContextLimit = tokens, LimitedByMemory
	}
	info.CacheBytes = layout.Bytes(info.Context)
	return info
}
