package network

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infer/infer/internal/load/source"
	"github.com/infer/infer/weights"
)

// bodyPrefix is what the names of the body's tensors start with in a checkpoint.
func (p *Plan) bodyPrefix(tensors source.Tensors) (string, error) {
	for _, prefix := range p.Prefixes {
		if tensors.Has(strings.TrimPrefix(prefix+"."+p.Landmark, ".")) {
			return prefix, nil
		}
	}
	checkpoint, hasNames := tensors.(*weights.Checkpoint)
	if hasNames {
		return p.Prefixes[0], p.refuseOtherPrefix(checkpoint.Names())
	}
	return p.Prefixes[0], nil
}

// refuseOtherPrefix is nil if the landmark is under no prefix at all, which loading then reports.
func (p *Plan) refuseOtherPrefix(names []string) error {
	landmarks := slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, "."+p.Landmark) })
	if len(landmarks) == 0 {
		return nil
	}
	outermost := slices.MinFunc(landmarks, func(a, b string) int { return len(a) - len(b) })
	return fmt.Errorf("its tensors' names have the prefix %.100q, and this model_type's have one of %q: save the model itself, "+
		"not a wrapper round it (such as torch.compile's, DataParallel's or PEFT's), or rename the tensors",
		strings.TrimSuffix(outermost, "."+p.Landmark), p.Prefixes)
}
