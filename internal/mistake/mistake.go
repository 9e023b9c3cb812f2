// Package mistake marks the errors that are a caller's to correct.
package mistake

import (
	"errors"
	"fmt"
)

// The marks.
var (
	ErrInvalid = errors.New("invalid request")
	ErrTooLong = fmt.Errorf("%w: too long", ErrInvalid)
)

// marked reads as its cause, and also matches its mark.
type marked struct{ cause, mark error }

func (e marked) Error() string { return e.cause.Error() }

func (e marked) Unwrap() []error { return []error{e.cause, e.mark} }

// Invalid marks an error, if there is one.
func Invalid(cause error) error {
	if cause == nil {
		return nil
	}
	return marked{cause, ErrInvalid}
}

// Invalidf is Invalid for a new error.
func Invalidf(format string, args ...any) error { return Invalid(fmt.Errorf(format, args...)) }

// TooLongf is a new error for a text that does not fit.
func TooLongf(format string, args ...any) error {
	return marked{fmt.Errorf(format, args...), ErrTooLong}
}

// InTokens refuses an id that a vocabulary of this size lacks.
func InTokens(tokens []int, vocabulary int) error {
	for _, token := range tokens {
		if token < 0 || token >= vocabulary {
			return Invalidf("the token id %d is outside the vocabulary, which has %d", token, vocabulary)
		}
	}
	return nil
}
