package gguf

// Metadata is a model's settings and vocabulary, by key.
type Metadata map[string]Value

// Value is a list of numbers or of strings. A single value is a list of one, and a boolean is 0 or 1.
type Value struct {
	Numbers []float64
	Strings []string
}

// Number is a key's first number, if it has one.
func (m Metadata) Number(key string, fallback float64) float64 {
	numbers := m[key].Numbers
	if len(numbers) == 0 {
		return fallback
	}
	return numbers[0]
}

// Bool is a key's first boolean, if it has one.
func (m Metadata) Bool(key string, fallback bool) bool {
	if len(m[key].Numbers) == 0 {
		return fallback
	}
	return m.Number(key, 0) != 0
}

// Text is a key's first string, or "".
func (m Metadata) Text(key string) string {
	texts := m[key].Strings
	if len(texts) == 0 {
		return ""
	}
	return texts[0]
}
