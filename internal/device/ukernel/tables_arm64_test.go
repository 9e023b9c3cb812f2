package ukernel

import (
	"os"
	"strings"
	"testing"
)

// CI says what each emulated core has, so that a run cannot pass on the other core's quantised tiles.
func TestDotProductsAreFoundWhereExpected(t *testing.T) {
	want := os.Getenv("INFER_TEST_NEON")
	if want == "" {
		t.Skip("INFER_TEST_NEON is not set")
	}
	if got := detect()[0].Reason; !strings.Contains(got, want) {
		t.Errorf("found that %s, want %q", got, want)
	}
}
