package kv

// Phase says why tokens are computed, for a profile. A pass of several spans has the least of their phases.
type Phase uint8

// The phases. Whole texts, such as an encoder's, are prompts.
const (
	Prompt Phase = iota
	Decoding
	Drafting
)

func (p Phase) String() string { return [...]string{"prompt", "decoding", "draft"}[p] }
