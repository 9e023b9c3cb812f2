package loop

import "testing"

func TestTheLengthOfADraftFollowsItsHitRateAndCost(t *testing.T) {
	for _, c := range []struct {
		hitRate, cost float64
		texts, want   int
	}{{0.9, 0.3, 1, 4}, {0.6, 0.3, 1, 1}, {0.3, 0.3, 1, 0}, {0.9, 0.02, 1, 8}, {0.9, 1, 1, 0}, {0.9, 0.3, 8, 0}} {
		d := Draft{modelPass: pace{1, coldPasses}, draftPass: pace{c.cost, coldPasses}}
		if got := d.bestLength(c.hitRate, c.texts, 8); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestASlowStartOrASlowSpellDoesNotEndTheGuesses(t *testing.T) {
	d := modelDrafter{Draft: &Draft{modelPass: pace{1, coldPasses}}, right: 0.9, checked: 1}
	for _, seconds := range []float64{2, 0.3, 0.3, 0.3, 0.3} {
		if d.bestLength(0.9, 1, 8) == 0 {
			t.Fatalf("it stops guessing after %+v", d.draftPass)
		}
		d.draftPass.note(seconds)
	}
	d.draftPass.seconds = 1.5
	for range 100 {
		d.hope()
	}
	if d.bestLength(d.right/d.checked, 1, 8) == 0 {
		t.Error("it does not try again")
	}
}
