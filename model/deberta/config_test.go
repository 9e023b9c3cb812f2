package deberta

import (
	"slices"
	"testing"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
)

// Attention relies on buckets that stay in the table, and go one way.
func FuzzBuckets(f *testing.F) {
	f.Add(`{"pos_att_type": "p2c|c2p", "position_buckets": 256}`)
	f.Add(`{"pos_att_type": ["c2p"], "position_buckets": 61, "max_relative_positions": 32}`)
	f.Add(`{"position_buckets": 2, "max_relative_positions": 3}`)
	f.Add(`{"position_buckets": -1, "max_relative_positions": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := readSettings(family.Config{JSON: []byte(text)})
		if err != nil {
			return
		}
		s.Relative = true
		if s.check() != nil {
			return
		}
		buckets := nn.OffsetBuckets(600, s.bucket)
		slices.Reverse(buckets)
		if !slices.IsSorted(buckets) || buckets[0] < 0 || buckets[len(buckets)-1] >= 2*s.bucketsEachWay() {
			t.Errorf("%s gives the buckets %v", text, buckets)
		}
	})
}
