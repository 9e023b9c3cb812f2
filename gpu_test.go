//go:build gpu

package infer

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/vulkan/vk"
	"github.com/infer/infer/internal/device/vulkan/vktest"
	"github.com/infer/infer/internal/generate/loop"
)

// With INFER_TEST_KERNEL=gpu, the package's other tests run on the GPU too.
func TestMain(m *testing.M) { vktest.Main(m) }

func newGPUEngine(t *testing.T) *Engine {
	engine := succeeds(NewEngine(Options{Kernel: "gpu"}))(t)
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestGPUStepsOfTinyLlama(t *testing.T) {
	engine, layers := newGPUEngine(t), 22
	if testing.Short() {
		layers = 2
	}
	before := heapBytes()
	model := succeeds(engine.Open(t.Context(), "random:tinyllama", ModelOptions{Layers: layers}))(t)
	kept := heapBytes() - before
	if kept > 32<<20 {
		t.Errorf("the host keeps %d bytes", kept)
	}

	traffic, steps := vktest.Watch(t), 0
	for _, err := range model.Generate(t.Context(), Request{Tokens: []int{5}, MaxTokens: 2}) {
		submissions, dispatches := traffic.Submissions.Swap(0), traffic.Dispatches.Swap(0)
		allocations, copied := traffic.Allocations.Swap(0), traffic.CopiedBytes.Swap(0)
		if err != nil {
			t.Fatal(err)
		}
		steps++
		const outsideLayers = 4 // the look-up, the last norm, the logits and the vote
		if steps == 2 && (submissions != 1 || dispatches != int64(8*layers+outsideLayers) || allocations != 0 || copied != 4) {
			t.Errorf("%d submissions, %d dispatches, %d allocations, and %d bytes brought back", submissions, dispatches, allocations, copied)
		}
	}
	if steps != 3 {
		t.Errorf("%d chunks", steps)
	}
}

func TestGPUChoosingAllocatesNothing(t *testing.T) {
	model := openModel(t, tinyDecoderDir("tinyllama"), Options{Kernel: "gpu"})
	cache := model.writer.Model.Pool.NewCache()
	spans, tokens := []kv.Span{{Cache: cache, Tokens: []int{5}, Outputs: 1}}, []int{0}
	err := cache.Reserve(t.Context(), 51, kv.Returns{})
	allocations := testing.AllocsPerRun(50, func() { err = errors.Join(err, model.network.Choose(t.Context(), spans, tokens)) })
	if allocations != 0 || err != nil || cache.Len() != 51 {
		t.Errorf("%v allocations a token, %d tokens, %v", allocations, cache.Len(), err)
	}
}

func TestGPUChoosesTheTokensThatTheHostWould(t *testing.T) {
	model := openModel(t, tinyDecoderDir("qwen2"), Options{Kernel: "gpu"})
	var requests []Request
	for _, c := range tinyDecoderReference(t, "qwen2").Cases {
		requests = append(requests, Request{Tokens: c.PromptTokens, MaxTokens: len(c.Steps)})
		if !slices.Equal(mustComplete(t, model, requests[len(requests)-1]).Tokens, c.Tokens) {
			t.Errorf("%q has other tokens than transformers gives", c.Prompt)
		}
	}
	requests = append(requests, Request{Tokens: slices.Repeat(countingTokens(60, 0), 2), MaxTokens: 60, Speculate: 8})
	drafted := 0
	for chunk, err := range model.GenerateAll(t.Context(), requests...) {
		if err != nil {
			t.Fatal(err)
		}
		if chunk.Result == nil {
			continue
		}
		onHost := requests[chunk.Index]
		onHost.KeepLogits, onHost.Speculate = true, 0
		drafted += chunk.Result.Drafted
		if !slices.Equal(chunk.Result.Tokens, mustComplete(t, model, onHost).Tokens) {
			t.Errorf("request %d has other tokens", chunk.Index)
		}
	}
	if drafted == 0 {
		t.Error("nothing was drafted")
	}

	damaged := openModel(t, withOneWeight(t, "model.layers.0.mlp.up_proj.weight", 0x7fc00000), Options{Kernel: "gpu"})
	_, err := damaged.Complete(t.Context(), requests[0])
	if !errors.Is(err, loop.ErrNotFinite) {
		t.Errorf("a NaN gives %v", err)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		t.Errorf("got %v, want %q", err, phrases)
	}
}

func TestGPUThatCannotBeUsedIsRefused(t *testing.T) {
	_, err := NewEngine(Options{Kernel: "gpu", Device: 99})
	wantError(t, err, "no GPU number 99", "infer info")

	vktest.EditProperties(t, func(p *vk.PhysicalDeviceProperties) { p.ApiVersion = 1 << 22 })
	_, err = NewEngine(Options{Kernel: "gpu"})
	wantError(t, err, "lacks Vulkan 1.1", "update its driver")

	vktest.Intercept(t, &vk.Addresses.EnumeratePhysicalDevices, func(*vktest.Call) vk.Result { return 0 })
	_, err = NewEngine(Options{Kernel: "gpu"})
	wantError(t, err, "no Vulkan device", "install", "omp")
}

func TestGPUTooSmallForAModelRefusesItBeforeLoading(t *testing.T) {
	vktest.ShrinkHeaps(t, 1<<30)
	engine, traffic := newGPUEngine(t), vktest.Watch(t)
	_, err := engine.Open(t.Context(), "random:tinyllama", ModelOptions{})
	wantError(t, err, "on the GPU", "needs about 2.3 GB", "q8 or q4")
	if !errors.Is(err, ErrNoMemory) || traffic.Allocations.Load() != 0 {
		t.Errorf("%v, after %d allocations", err, traffic.Allocations.Load())
	}
}

func TestGPUOutOfMemoryAtAnyPointLosesNothing(t *testing.T) {
	engine, allowed := newGPUEngine(t), int64(0)
	left := vktest.LimitAllocations(t)
	request := Request{Tokens: countingTokens(20, 0), MaxTokens: 2}
	for ; ; allowed++ {
		left.Store(allowed)
		before := engine.gpu.Unused()
		model, err := engine.Open(t.Context(), tinyDecoderDir("gemma3"), ModelOptions{})
		if err == nil {
			_, err = model.Complete(t.Context(), request)
			left.Store(1000)
			mustComplete(t, model, request)
			_ = model.Close()
		}
		after := engine.gpu.Unused()
		if after != before {
			t.Fatalf("with %d allocations, %d bytes stay taken", allowed, before-after)
		}
		if err == nil {
			break
		}
		if !errors.Is(err, ErrNoMemory) {
			t.Fatal(err)
		}
		wantError(t, err, "GPU")
	}
	if allowed < 3 {
		t.Errorf("only %d allocations were needed", allowed)
	}
}

func TestGPULostEndsItsEngineAndNoOther(t *testing.T) {
	isLost := vktest.LoseDevice(t)
	dir, request := tinyDecoderDir("smollm2"), Request{Tokens: []int{5, 6}, MaxTokens: 3}
	model := openModel(t, dir, Options{Kernel: "gpu"})
	want := mustComplete(t, model, request)
	for _, lost := range []bool{true, false} {
		isLost.Store(lost)
		_, completeErr := model.Complete(t.Context(), request)
		_, openErr := model.engine.Open(t.Context(), dir, ModelOptions{})
		if !errors.Is(completeErr, ErrDeviceLost) || !errors.Is(openErr, ErrDeviceLost) {
			t.Errorf("got %v and %v", completeErr, openErr)
		}
	}
	err := model.engine.Close()
	if err != nil || !slices.Equal(mustComplete(t, openModel(t, dir, Options{Kernel: "gpu"}), request).Tokens, want.Tokens) {
		t.Errorf("closing gave %v, or a new engine other tokens", err)
	}
}

func TestGPUPassThatIsCancelledChangesNothing(t *testing.T) {
	model, tokens := openModel(t, tinyDecoderDir("smollm2"), Options{Kernel: "gpu"}), countingTokens(9, 0)
	want := allLogits(t, model, tokens, len(tokens))
	ctx, cancel := context.WithCancel(t.Context())
	vktest.Intercept(t, &vk.Addresses.CmdDispatch, func(c *vktest.Call) vk.Result {
		cancel()
		return c.Forward()
	})
	sequence, got := succeeds(model.NewSequence())(t), make([]float32, len(want))
	cancelled := sequence.Append(ctx, tokens, got)
	err := sequence.Append(t.Context(), tokens, got)
	if !errors.Is(cancelled, context.Canceled) || err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, and then %v or other logits", cancelled, err)
	}
}
