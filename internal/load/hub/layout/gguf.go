package layout

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// GGUF is a model in that format: its one file, or the parts that it is split into.
type GGUF []string

var (
	splitName = regexp.MustCompile(`(?i)^(.*)-\d{5}-of-(\d{5})(\.gguf)$`)
	// notAModel is a file that goes with one: a projector for pictures, or a quantiser's statistics.
	notAModel = regexp.MustCompile(`(?i)mmproj|(^|/)imatrix[^/]*$|\.imatrix\.gguf$`)
	usualTag  = regexp.MustCompile(`(?i)(?:^|[-._/])((?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]+)*|B?FP?(?:16|32)))\b`)
)

// PartsOf names all the parts of the model that has this file.
func PartsOf(name string) GGUF {
	split := splitName.FindStringSubmatch(name)
	if split == nil {
		return GGUF{name}
	}
	count, _ := strconv.Atoi(split[2]) // it is five digits
	parts := make(GGUF, max(count, 1))
	for i := range parts {
		parts[i] = fmt.Sprintf("%s-%05d-of-%s%s", split[1], i+1, split[2], split[3])
	}
	return parts
}

// IsGGUF goes by a file's name.
func IsGGUF(name string) bool { return strings.EqualFold(path.Ext(name), ".gguf") }

// stem is a file's name without the part's number and the extension.
func stem(name string) string {
	split := splitName.FindStringSubmatch(name)
	if split != nil {
		return split[1]
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// Choices names one file of each GGUF model among some files.
type Choices []string

// ChoicesIn finds them.
func ChoicesIn(files []string) Choices {
	files = slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !IsGGUF(name) || notAModel.MatchString(name) || !IsInside(name) })
	slices.Sort(files)
	return slices.CompactFunc(files, func(a, b string) bool { return stem(a) == stem(b) })
}

// FolderChoices looks in a folder and in those directly under it, where the hub keeps split models.
func FolderChoices(dir string) Choices {
	folder := os.DirFS(dir)
	top, _ := fs.Glob(folder, "*.[gG][gG][uU][fF]") // only a bad pattern is an error
	nested, _ := fs.Glob(folder, "*/*.[gG][gG][uU][fF]")
	return ChoicesIn(slices.DeleteFunc(append(top, nested...), func(name string) bool {
		_, err := fs.Stat(folder, name)
		return err != nil
	}))
}

// Tagged keeps the choices that a tag fits best, in any letter case: by their whole name, its end, or a word in it.
func (c Choices) Tagged(tag string) Choices {
	if tag == "" {
		return c
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(tag, "?"))
	if IsGGUF(tag) {
		quoted = regexp.QuoteMeta(strings.ToValidUTF8(stem(tag), "?"))
	}
	for _, form := range []string{`(?i)^%s$`, `(?i)[-._/]%s$`, `(?i)(^|[-._/])%s[-./]`} {
		fits := regexp.MustCompile(fmt.Sprintf(form, quoted))
		kept := slices.DeleteFunc(slices.Clone(c), func(name string) bool { return !fits.MatchString(stem(name)) })
		if len(kept) > 0 {
			return kept
		}
	}
	return nil
}

// TagOf is the shortest tag that picks one of the choices.
func (c Choices) TagOf(choice string) string {
	words := usualTag.FindAllStringSubmatch(stem(choice), -1)
	if len(words) > 0 {
		tag := strings.ToUpper(words[len(words)-1][1])
		if slices.Equal(c.Tagged(tag), Choices{choice}) {
			return tag
		}
	}
	return stem(choice) + ".gguf"
}
