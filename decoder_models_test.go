//go:build models

package infer

import (
	"os"
	"testing"
)

func checkRealDecoder(t *testing.T, name, referencePath string) {
	cases := readDecoderReference(t, referencePath).Cases
	model := openModel(t, name, Options{})
	for _, c := range cases {
		checkDecoderCase(t, model, c)
	}
	t.Run("scalar", func(t *testing.T) { checkDecoderCase(t, openModel(t, name, Options{Kernel: "scalar"}), cases[0]) })
}

func TestRealSmolLM2(t *testing.T) { checkRealDecoder(t, "smollm2", "testdata/reference/smollm2.json") }

// TestAnyDecoder holds any model to what scripts/decoder_reference.py wrote for it.
func TestAnyDecoder(t *testing.T) {
	name, reference := os.Getenv("INFER_TEST_MODEL"), os.Getenv("INFER_TEST_REFERENCE")
	if name == "" {
		t.Skip("set INFER_TEST_MODEL and INFER_TEST_REFERENCE")
	}
	checkRealDecoder(t, name, reference)
}
