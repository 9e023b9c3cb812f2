package family

import "errors"

// CausalKey is the key of config.json with which transformers lets any decoder's tokens see those after them.
type CausalKey struct {
	IsCausal *bool `json:"is_causal"`
}

// CheckCausal refuses that.
func (k CausalKey) CheckCausal() error {
	if k.IsCausal != nil && !*k.IsCausal {
		return errors.New("is_causal is false, and this model_type is supported only with tokens that see those before them")
	}
	return nil
}
