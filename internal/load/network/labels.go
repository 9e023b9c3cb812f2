package network

import (
	"cmp"
	"fmt"

	"github.com/infer/infer/internal/load/modelfile"
)

// labelKeys are what config.json says of a classifier or a tagger.
type labelKeys struct {
	Names        map[int]string `json:"id2label"`
	Count        int            `json:"num_labels"`
	Problem      string         `json:"problem_type"`
	CrossEncoder struct {
		Activation string `json:"activation_fn"`
	} `json:"sentence_transformers"`
	OlderCrossActivation string `json:"sbert_ce_default_activation_function"`
}

// withCount is the keys for scores that a module gives, of which config.json may know nothing.
func (k labelKeys) withCount(count int) labelKeys {
	if len(k.Names) != count {
		k.Names = nil
	}
	k.Count = count
	return k
}

func (p *Plan) readLabels(keys labelKeys) error {
	switch {
	case !p.Offers(TextLabels) && !p.Offers(TokenLabels):
		return nil
	case p.Sentence.verdict != nil:
		keys = keys.withCount(1)
	case p.Sentence.givesScores:
		keys = keys.withCount(p.Sentence.Dimensions(p.Hidden))
	}
	count := cmp.Or(len(keys.Names), keys.Count)
	err := modelfile.CheckSize("num_labels", count, 1<<20)
	if err != nil {
		return err
	}
	p.Labels = NumberedLabels(count)
	for id, label := range keys.Names {
		if id < 0 || id >= count {
			return fmt.Errorf("id2label has %d labels, so its ids must be from 0 to %d, not %d", count, count-1, id)
		}
		p.Labels[id] = label
	}
	if !p.Offers(TextLabels) {
		return nil
	}
	p.LabelScoring = labelScoring(keys.Problem, count)
	if count == 1 {
		p.RankScoring, err = rankScoring(cmp.Or(p.Sentence.rankActivation, keys.CrossEncoder.Activation, keys.OlderCrossActivation))
	}
	return err
}

// NumberedLabels are transformers' names for labels that have none.
func NumberedLabels(count int) []string {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = fmt.Sprint("LABEL_", i)
	}
	return labels
}
