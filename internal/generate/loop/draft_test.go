package loop

import "testing"

func TestTheLengthOfADraftFollowsItsHitRateAndCost(t *testing.T) {
	for _, c := range []struct {
		hitRate, cost float64
		texts, want   int
	}{{0.9, 0.3, 1, 4}, {0.6, 0.3, 1, 1}, {0.3, 0.3, 1, 0}, {0.9, 0.02, 1, 8}, {0.9, 1, 1, 0}, {0.9, 0.3, 8, 0}} {
		d := Draft{modelPass: 1, draftPass: c.cost}
		if got := d.bestLength(c.hitRate, c.texts, 8); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
