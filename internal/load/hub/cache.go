package hub

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/infer/infer/internal/load/hub/layout"
	"github.com/infer/infer/internal/load/modelfile"
)

// cache is one repository's part of the Hugging Face cache, laid out as Python lays it out:
//
//	models--owner--name/blobs/<etag>               a file's content
//	                    refs/<revision>            the commit that a branch or tag stood at
//	                    snapshots/<commit>/<file>  a link to a blob
//	                    .no_exist/<commit>/<file>  empty: the commit has no such file
//	                    trees/<commit>.json        all the commit's files, which Python lists for a whole download
//	.locks/models--owner--name/<etag>.lock
type cache struct{ dir, locks string }

func newCache(root, id string) cache {
	folder := "models--" + strings.ReplaceAll(id, "/", "--")
	return cache{dir: filepath.Join(root, folder), locks: filepath.Join(root, ".locks", folder)}
}

func (c cache) blob(etag string) string       { return filepath.Join(c.dir, "blobs", etag) }
func (c cache) incomplete(etag string) string { return c.blob(etag) + ".incomplete" }
func (c cache) lock(etag string) string       { return filepath.Join(c.locks, etag+".lock") }
func (c cache) ref(revision string) string    { return filepath.Join(c.dir, "refs", revision) }
func (c cache) snapshot(commit string) string { return filepath.Join(c.dir, "snapshots", commit) }

func (c cache) file(commit, name string) string { return filepath.Join(c.snapshot(commit), name) }

func (c cache) absence(commit, name string) string {
	return filepath.Join(c.dir, ".no_exist", commit, name)
}

// knowsAbsent reports whether the cache says that a commit has no such file.
func (c cache) knowsAbsent(commit, name string) bool {
	if exists(c.absence(commit, name)) {
		return true
	}
	files := c.listing(commit)
	_, listed := files[name]
	return files != nil && !listed
}

// knowsPresent reports whether the cache says that a commit has a file, which need not be cached.
func (c cache) knowsPresent(commit, name string) bool {
	_, listed := c.listing(commit)[name]
	return listed
}

// listing is nil unless Python has left one.
func (c cache) listing(commit string) map[string]struct{} {
	var tree struct {
		Version int                 `json:"format_version"`
		Files   map[string]struct{} `json:"files"`
	}
	err := modelfile.ReadJSON(filepath.Join(c.dir, "trees", commit+".json"), modelfile.MaxConfigBytes, &tree)
	if err != nil || tree.Version != 1 {
		return nil
	}
	return tree.Files
}

// commitOf is the commit that a revision is cached at, or "" if not even its landmark is.
func (c cache) commitOf(revision string) string {
	commit := revision
	if !commitHash.MatchString(revision) {
		content, _ := os.ReadFile(c.ref(revision))
		commit = strings.TrimSpace(string(content))
	}
	if commitHash.MatchString(commit) && c.landmark(commit) != "" {
		return commit
	}
	return ""
}

// landmark is a file that shows a commit to be in the cache, or "".
func (c cache) landmark(commit string) string {
	found := landmark(c.snapshot(commit))
	if found != "" {
		return found
	}
	return cmp.Or(layout.FolderChoices(c.snapshot(commit))...)
}

func (c cache) setRef(revision, commit string) error {
	if revision == commit {
		return nil
	}
	return writeAtomically(c.ref(revision), c.dir, strings.NewReader(commit))
}

// noteAbsence saves a later run the question. A read-only cache just has to ask again.
func (c cache) noteAbsence(commit, name string) {
	if note := c.absence(commit, name); makeParent(note) == nil {
		_ = os.WriteFile(note, nil, 0o666)
	}
}

// link puts a blob into a snapshot as a symbolic link, which FAT and most of Windows do not have.
func (c cache) link(commit string, f file) error {
	path := c.file(commit, f.name)
	target, _ := filepath.Rel(filepath.Dir(path), c.blob(f.etag)) // both are under c.dir
	return os.Symlink(target, path)
}

func cannotWrite(err error) error {
	return fmt.Errorf("cannot write to the model cache (%w): check its space and permissions, or set HF_HUB_CACHE to another folder", err)
}
