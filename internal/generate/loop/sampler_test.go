package loop

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer/internal/device/ukernel"
)

func newSampler(t *testing.T) *sampler {
	table, err := ukernel.Select("auto", "")
	if err != nil {
		t.Fatal(err)
	}
	return &sampler{math: &table.Math}
}

// distribution applies the rules in float64, by sorting everything.
func distribution(rules Sampling, logits []float32, seen map[int]struct{}) []float64 {
	weights, order := make([]float64, len(logits)), make([]int, len(logits))
	for id, logit := range logits {
		x := float64(logit)
		if _, repeated := seen[id]; repeated {
			x *= math.Pow(float64(rules.RepeatPenalty), -math.Copysign(1, x))
		}
		weights[id], order[id] = math.Exp(x/float64(rules.Temperature)), id
	}
	slices.SortFunc(order, func(a, b int) int { return int(math.Copysign(1, weights[b]-weights[a])) })
	normalize := func(drop func(rank int, before, p float64) bool) {
		before, sum := 0.0, 0.0
		for rank, id := range order {
			p := weights[id]
			if drop(rank, before, p) {
				weights[id] = 0
			}
			before, sum = before+p, sum+weights[id]
		}
		for id := range weights {
			weights[id] /= sum
		}
	}
	normalize(func(rank int, _, _ float64) bool { return rules.TopK > 0 && rank >= rules.TopK })
	normalize(func(_ int, before, _ float64) bool { return rules.TopP > 0 && before >= float64(rules.TopP) })
	normalize(func(_ int, _, p float64) bool { return p < float64(rules.MinP)*weights[order[0]] })
	return weights
}

func TestSamplingFollowsItsDistribution(t *testing.T) {
	draws := 20_000
	if testing.Short() {
		draws = 500
	}
	s, random := newSampler(t), rand.New(rand.NewPCG(1, 1))
	logits := make([]float32, 150)
	for id := range logits {
		logits[id] = float32(2 * random.NormFloat64())
	}
	for _, rules := range []Sampling{
		{Temperature: 1}, {Temperature: 0.5, TopK: 5}, {Temperature: 1.5, TopP: 0.6}, {Temperature: 1, MinP: 0.2},
		{Temperature: 1, TopK: 1000, TopP: 1e-6}, {Temperature: 2, TopK: 20, TopP: 0.8, MinP: 0.4, RepeatPenalty: 1.5},
	} {
		seen := map[int]struct{}{}
		for id := 0; rules.RepeatPenalty != 0 && id < len(logits); id += 2 {
			seen[id] = struct{}{}
		}
		counts := make([]float64, len(logits))
		for draw := range draws {
			rules.Seed = uint64(draw % 100)
			counts[s.choose(rules, slices.Clone(logits), seen, draw/100)]++
		}
		for id, p := range distribution(rules, logits, seen) {
			mean := p * float64(draws)
			if p == 0 && counts[id] > 0 || math.Abs(counts[id]-mean) > 2+5*math.Sqrt(mean*(1-p)) {
				t.Errorf("%+v: token %d came %v times, want about %.1f", rules, id, counts[id], mean)
			}
		}
	}
}

func TestGreedyTakesTheFirstOfEqualLogits(t *testing.T) {
	logits := make([]float32, 300)
	logits[70], logits[200] = 3, 3
	if got := newSampler(t).choose(Sampling{}, logits, nil, 0); got != 70 {
		t.Errorf("got %d", got)
	}
}

func TestStopStringsAreNeverShownHoweverTheyAreSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	word := func(n int) string {
		letters := make([]rune, n)
		for i := range letters {
			letters[i] = []rune("aé界")[random.IntN(3)]
		}
		return string(letters)
	}
	for range 2000 {
		s := stopper{stops: []string{word(2 + random.IntN(3))}}
		var written, shown string
		stopped := false
		for pieces := 0; pieces < 6 && !stopped; pieces++ {
			piece := word(random.IntN(4))
			written += piece
			piece, stopped = s.add(piece)
			shown += piece
		}
		want, _, found := strings.Cut(written, s.stops[0])
		if stopped != found || shown+s.held != want || !strings.HasPrefix(s.stops[0], s.held) {
			t.Fatalf("%q with stop %q: showed %q and held %q", written, s.stops[0], shown, s.held)
		}
	}
}

func TestDraftsBackOffAndRecover(t *testing.T) {
	var d lookup
	short, long := []int{1, 2, 3, 4, 5, 6, 9, 1, 2, 3}, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5}
	if got := d.continuation(short, 8); !slices.Equal(got, []int{4, 5}) {
		t.Errorf("a short match drafts %v", got)
	}
	d.learn(0)
	if got, other := d.continuation(short, 8), d.continuation(long, 3); got != nil || !slices.Equal(other, []int{6, 7, 8}) {
		t.Errorf("after a failure, drafts are %v and %v", got, other)
	}
	d.learn(3)
	if d.continuation(short, 8) == nil {
		t.Error("no draft after a success")
	}
}

func TestStopStringsMatchSpecialTokensOnlyWhole(t *testing.T) {
	for _, c := range []struct {
		stops        []string
		pieces, want string // a piece in angle brackets is a special token
		stopped      bool
	}{
		{[]string{"<end>"}, "a <end> b", "a", true},
		{[]string{"<end>"}, "a < en d> b", "a", true},
		{[]string{"<end>"}, "a <other> b", "ab", false},
		{[]string{"end", "<", ">b"}, "a <end> b", "ab", false},
		{[]string{"ab"}, "c a <end> b", "c", true},
		{[]string{"a<end>b", "end"}, "c a <end> b", "c", true},
		{[]string{"a<end>b", "end"}, "c a <end> c", "cac", false},
		{[]string{"<end><end>b"}, "a <end> <end> <end>", "a", false},
		{[]string{"<end>x", "b"}, "a <end> c b", "ac", true},
	} {
		s := stopper{stops: c.stops}
		shown, stopped := "", false
		for piece := range strings.FieldsSeq(c.pieces) {
			add := s.add
			if piece[0] == '<' && piece[len(piece)-1] == '>' {
				add = s.addSpecial
			}
			piece, stopped = add(piece)
			shown += piece
			if stopped {
				break
			}
		}
		shown += s.flush()
		if shown != c.want || stopped != c.stopped {
			t.Errorf("%q with stops %q: showed %q, stopped: %v", c.pieces, c.stops, shown, stopped)
		}
	}
}
