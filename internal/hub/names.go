package hub

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/infer/infer/internal/hub/layout"
)

var aliases = []struct{ alias, id string }{
	{"tinyllama", "TinyLlama/TinyLlama-1.1B-Chat-v1.0"},
	{"smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct"},
	{"bert", "google-bert/bert-base-uncased"},
	{"bert-emotion", "bhadresh-savani/bert-base-uncased-emotion"},
	{"minilm", "sentence-transformers/all-MiniLM-L6-v2"},
	{"sentiment", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"},
	{"ner", "dslim/bert-base-NER"},
	{"ms-marco", "cross-encoder/ms-marco-MiniLM-L6-v2"},
	{"gpt2", "openai-community/gpt2"},
	{"smollm2-360m", "HuggingFaceTB/SmolLM2-360M-Instruct"},
	{"mpnet", "sentence-transformers/all-mpnet-base-v2"},
	{"modernbert", "answerdotai/ModernBERT-base"},
	{"squad", "distilbert/distilbert-base-cased-distilled-squad"},
}

// Aliases lists the short names of models.
func Aliases() []string {
	names := make([]string, len(aliases))
	for i, a := range aliases {
		names[i] = a.alias
	}
	return names
}

// Resolve replaces an alias by its name on the hub, keeping any @revision. Other names come back as they are.
func Resolve(name string) string {
	base, _, _ := strings.Cut(name, "@")
	for _, a := range aliases {
		if strings.EqualFold(base, a.alias) {
			return a.id + name[len(base):]
		}
	}
	return name
}

var (
	repositoryID = regexp.MustCompile(`^\w[\w.-]{0,95}/\w[\w.-]{0,95}$`)
	commitHash   = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// parseName splits owner/name[@revision]. Both parts become paths in the cache, where "--" stands for the slash.
func parseName(name string) (id, revision string, err error) {
	id, revision, pinned := strings.Cut(name, "@")
	if !repositoryID.MatchString(id) || strings.Contains(id, "--") {
		return "", "", fmt.Errorf("there is no folder %q, and it is neither a hub name (owner/name) nor an alias (%s)",
			name, strings.Join(Aliases(), ", "))
	}
	if !pinned {
		return id, "main", nil
	}
	if !layout.IsInside(revision) {
		return "", "", fmt.Errorf("%q is not a revision: put a branch, a tag or a commit after the @", revision)
	}
	return id, revision, nil
}
