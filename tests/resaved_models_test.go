//go:build models

package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// TestResavedModels opens the folders that scripts/fixtures/newest_fixtures.py saved again.
func TestResavedModels(t *testing.T) {
	root := os.Getenv("INFER_TEST_RESAVED")
	if root == "" {
		t.Skip("INFER_TEST_RESAVED names no folder")
	}
	for kind, check := range map[string]func(t *testing.T, model *infer.Model, dir string){
		"decoders": checkResavedDecoder, "encoders": checkResavedEncoder, "embedders": checkSentenceCasesIn, "rankers": checkRankCases,
	} {
		for _, entry := range kit.Succeeds(os.ReadDir(filepath.Join(root, kind)))(t) {
			t.Run(kind+"/"+entry.Name(), func(t *testing.T) {
				dir := filepath.Join(root, kind, entry.Name())
				check(t, kit.Open(t, dir, infer.Options{}), dir)
			})
		}
	}
}

func checkResavedDecoder(t *testing.T, model *infer.Model, dir string) {
	reference := readDecoderReference(t, filepath.Join(dir, "expected.json"))
	worst := logitError(t, model, reference)
	if !(worst <= 1e-4) {
		t.Errorf("logits differ by %.2g", worst)
	}
	for _, c := range reference.Cases {
		checkDecoderCase(t, model, c)
	}
}

func checkResavedEncoder(t *testing.T, model *infer.Model, dir string) {
	checkEncoderCases(t, model, readEncoderReference(t, filepath.Join(dir, "expected.json")).Cases, 1e-4)
}
