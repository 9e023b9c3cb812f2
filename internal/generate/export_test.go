//go:build models

package generate

var NewMaskVocabulary = newMaskVocabulary
