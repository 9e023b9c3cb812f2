package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infer/infer/internal/load/hub/layout"
)

// Cached is a part of the cache: a whole repository, or one of its GGUF models.
type Cached struct {
	Name string
	// Commit is one that has it, or "".
	Commit string
	// Paths are the files and folders that hold it, and nothing else.
	Paths []string
	// SharedBytes of its Bytes lie in Python's store of files for all repositories, to which Paths only link.
	Bytes, SharedBytes int64
}

// List has an entry for each GGUF model in the cache, and one for each repository that has more than those, less their size.
func List() ([]Cached, error) {
	env, err := readEnvironment()
	if err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(env.cacheDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Cached
	for _, folder := range folders {
		id, isModel := strings.CutPrefix(folder.Name(), "models--")
		if isModel {
			id = strings.Replace(id, "--", "/", 1)
			all = append(all, takeStock(newCache(env.cacheDir, id), id).entries()...)
		}
	}
	return all, nil
}

// FindCached takes a name as for Locate. With no tag, it stands for the whole repository.
func FindCached(name string) (Cached, error) {
	env, err := readEnvironment()
	if err != nil {
		return Cached{}, err
	}
	if strings.Contains(name, "@") {
		return Cached{}, fmt.Errorf("a model's revisions share their files, and go together: leave out what follows the @ in %q", name)
	}
	wanted, err := parseName(Resolve(name))
	if err != nil { // Python also caches the old names that have no owner
		wanted = hubName{id: name}
	}
	c := newCache(env.cacheDir, wanted.id)
	if !layout.IsInside(wanted.id) || !exists(c.dir) {
		return Cached{}, fmt.Errorf("%q is not in the cache at %s: `infer list` shows what is", name, env.cacheDir)
	}
	s := takeStock(c, wanted.id)
	if wanted.tag == "" {
		return s.whole(), nil
	}
	tagged := s.choices.Tagged(wanted.tag)
	if len(tagged) != 1 {
		return Cached{}, fmt.Errorf("the cache has %d GGUF files that fit %q: `infer list` shows their names", len(tagged), name)
	}
	return s.gguf(tagged[0]), nil
}

// Remove deletes the paths.
func (c Cached) Remove() error {
	for _, path := range c.Paths {
		err := os.RemoveAll(path)
		if err != nil {
			return cannotWrite(err)
		}
	}
	return nil
}

// stock is what one repository has in the cache. What cannot be read is left out.
type stock struct {
	cache
	id      string
	commits []string // that of main first
	choices layout.Choices
	files   []stockFile
}

type stockFile struct {
	path string
	// blob is where a snapshot's link leads, if that is among the repository's blobs.
	blob string
}

func takeStock(c cache, id string) *stock {
	s := &stock{cache: c, id: id}
	snapshots, _ := os.ReadDir(filepath.Join(c.dir, "snapshots"))
	var ggufs []string
	for _, snapshot := range snapshots {
		at := len(s.commits)
		if snapshot.Name() == c.commitOf("main") {
			at = 0
		}
		s.commits, ggufs = slices.Insert(s.commits, at, snapshot.Name()), append(ggufs, layout.FolderChoices(c.snapshot(snapshot.Name()))...)
	}
	s.choices = layout.ChoicesIn(ggufs)
	_ = fs.WalkDir(os.DirFS(c.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.files = append(s.files, s.describe(filepath.Join(c.dir, name)))
		}
		return nil
	})
	return s
}

func (s *stock) describe(path string) stockFile {
	target, _ := os.Readlink(path) // "" for a plain file
	blob := s.blob(filepath.Base(target))
	if target == "" || filepath.Join(filepath.Dir(path), target) != blob {
		blob = ""
	}
	return stockFile{path, blob}
}

func (c *Cached) count(f stockFile) {
	if f.blob != "" {
		return
	}
	size := max(sizeOf(f.path), 0)
	c.Bytes += size
	own, err := os.Lstat(f.path)
	if err == nil && !own.Mode().IsRegular() {
		c.SharedBytes += size
	}
}

func (s *stock) whole() Cached {
	c := Cached{Name: s.id, Paths: []string{s.dir}}
	if len(s.commits) > 0 {
		c.Commit = s.commits[0]
	}
	for _, f := range s.files {
		c.count(f)
	}
	return c
}

// gguf is a model's files in every snapshot, and the blobs that no other file needs.
func (s *stock) gguf(choice string) Cached {
	c := Cached{Name: s.id + ":" + s.choices.TagOf(choice)}
	own := map[string]bool{}
	for _, commit := range slices.Backward(s.commits) {
		for _, part := range layout.PartsOf(choice) {
			if exists(s.file(commit, part)) {
				c.Commit, own[s.file(commit, part)] = commit, true
			}
		}
	}
	linked, needed := map[string]bool{}, map[string]bool{}
	for _, f := range s.files {
		linked[f.blob], needed[f.blob] = linked[f.blob] || own[f.path], needed[f.blob] || !own[f.path]
	}
	for _, f := range slices.Backward(s.files) { // links before their blobs
		if own[f.path] || linked[f.path] && !needed[f.path] {
			c.Paths = append(c.Paths, f.path)
			c.count(f)
		}
	}
	return c
}

func (s *stock) entries() (entries []Cached) {
	const leastShown = 1 << 20 // under which the rest is only notes, or the settings beside GGUF files
	rest := s.whole()
	for _, choice := range s.choices {
		entry := s.gguf(choice)
		entries, rest.Bytes, rest.SharedBytes = append(entries, entry), rest.Bytes-entry.Bytes, rest.SharedBytes-entry.SharedBytes
	}
	hasSettings := rest.Commit != "" && landmark(s.snapshot(rest.Commit)) != ""
	if rest.Bytes >= leastShown || hasSettings && len(entries) == 0 {
		return slices.Insert(entries, 0, rest)
	}
	return entries
}
