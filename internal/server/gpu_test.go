//go:build gpu

package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/infer/infer/internal/device/vulkan/vktest"
)

func (f *fixture) tryChat(stream bool) answer {
	return f.send(http.MethodPost, "/v1/chat/completions", strings.NewReader(fmt.Sprintf(`{%s, "max_tokens": 2, "stream": %t}`, question, stream)))
}

func TestGPULostLeavesTheServerUp(t *testing.T) {
	isLost := vktest.LoseDevice(t)
	f := startOn(t, "gpu", defaults(), endless)
	equal(t, "a chat's status", f.tryChat(false).status, http.StatusOK)
	equal(t, "the health", f.send(http.MethodGet, "/health", nil).status, http.StatusOK)

	isLost.Store(true)
	for _, refusal := range []answer{f.tryChat(false), f.tryChat(true), f.send(http.MethodGet, "/health", nil)} {
		if refusal.status != http.StatusServiceUnavailable || refusal.Error.Code != "device_lost" || !strings.Contains(refusal.body, "again") {
			t.Errorf("got %d: %s", refusal.status, refusal.body)
		}
	}
	equal(t, "the list's status", f.send(http.MethodGet, "/v1/models", nil).status, http.StatusOK)
	equal(t, "tokenizing's status", f.send(http.MethodPost, "/tokenize", strings.NewReader(`{"prompt": "a"}`)).status, http.StatusOK)
}

func TestGPUOutOfMemoryFailsOnlyTheRequestThatNeedsIt(t *testing.T) {
	left := vktest.LimitAllocations(t)
	left.Store(1000)
	f := startOn(t, "gpu", defaults(), endless)
	left.Store(0)
	refusal := f.tryChat(false)
	if refusal.status != http.StatusInternalServerError || !strings.Contains(refusal.body, "on the GPU, not enough memory for the KV cache") {
		t.Errorf("got %d: %s", refusal.status, refusal.body)
	}
	left.Store(1000)
	equal(t, "the next status", f.tryChat(false).status, http.StatusOK)
}
