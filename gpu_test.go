//go:build gpu

package infer_test

import (
	"errors"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/vulkan/vktest"
	"github.com/infer/infer/tests/kit"
)

// With INFER_TEST_KERNEL=gpu, the package's other tests run on the GPU too.
func TestMain(m *testing.M) { vktest.Main(m) }

func TestGPUChoosingAllocatesNothing(t *testing.T) {
	model := kit.Open(t, kit.Decoder("tinyllama"), infer.Options{Kernel: "gpu"})
	cache := model.LoopModel().Pool.NewCache()
	spans, tokens := []kv.Span{{Cache: cache, Tokens: []int{5}, Outputs: 1}}, []int{0}
	err := cache.Reserve(t.Context(), 51, kv.Returns{})
	allocations := testing.AllocsPerRun(50, func() { err = errors.Join(err, model.Network().Choose(t.Context(), spans, tokens)) })
	if allocations != 0 || err != nil || cache.Len() != 51 {
		t.Errorf("%v allocations a token, %d tokens, %v", allocations, cache.Len(), err)
	}
}

func TestGPUOutOfMemoryAtAnyPointLosesNothing(t *testing.T) {
	engine, allowed := kit.NewEngine(t, infer.Options{Kernel: "gpu"}), int64(0)
	left := vktest.LimitAllocations(t)
	request := infer.Request{Tokens: kit.CountingTokens(20, 0), MaxTokens: 2}
	for ; ; allowed++ {
		left.Store(allowed)
		before := engine.GPUDevice().Unused()
		model, err := engine.Open(t.Context(), kit.Decoder("gemma3"), infer.ModelOptions{})
		if err == nil {
			_, err = model.Complete(t.Context(), request)
			left.Store(1000)
			kit.Complete(t, model, request)
			_ = model.Close()
		}
		after := engine.GPUDevice().Unused()
		if after != before {
			t.Fatalf("with %d allocations, %d bytes stay taken", allowed, before-after)
		}
		if err == nil {
			break
		}
		if !errors.Is(err, infer.ErrNoMemory) {
			t.Fatal(err)
		}
		kit.WantError(t, err, "GPU")
	}
	if allowed < 3 {
		t.Errorf("only %d allocations were needed", allowed)
	}
}
