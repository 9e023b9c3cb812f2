package chat

// MayThink reports whether the answer is within a thought from its start, or is free to begin one.
func (f Form) MayThink() bool { return f.thinking || f.thoughts.open != "" && !f.thinkingIsOff }
