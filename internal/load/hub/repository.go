package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/infer/infer/internal/load/hub/layout"
)

// repository is one commit of a model on the hub, seen through the cache. Every file comes from that
// commit, so that a model is never a mix of two.
type repository struct {
	id, revision, commit string
	client               *client
	cache                cache
	opts                 Options

	fromCache  bool  // the cache supplied the commit, so the model may well run without the hub
	supersedes bool  // the revision still leads to an older commit in the cache
	onHub      bool  // the hub is known to serve the commit
	outage     error // why the hub is not asked again
	// answers has the hub's word on each file, which holds for good at one commit. An absent file is the zero value.
	answers map[string]file
}

func openRepository(ctx context.Context, name hubName, opts Options) (*repository, error) {
	env, err := readEnvironment()
	if err != nil {
		return nil, err
	}
	if opts.CacheOnly {
		env.offline = errors.New("the cache lacks it: complete the model with `infer pull`")
	}
	r := &repository{
		id: name.id, revision: name.revision, opts: opts,
		client: newClient(env, name.id), cache: newCache(env.cacheDir, name.id), answers: map[string]file{},
	}
	cached := r.cache.commitOf(r.revision)
	if cached != "" && !opts.Refresh {
		r.commit, r.fromCache = cached, true
		return r, nil
	}
	first, commit, err := r.findLandmark(ctx, name.tag != "")
	if err != nil {
		return nil, err
	}
	r.commit, r.onHub, r.supersedes = commit, true, cached != "" && cached != commit
	r.answers[first.name] = first
	if !layout.IsGGUF(first.name) {
		err = r.fetch(ctx, first)
	}
	if err == nil && cached == "" {
		err = r.adopt()
	}
	return r, err
}

// findLandmark learns the commit from config.json or its like, or else from a GGUF file.
func (r *repository) findLandmark(ctx context.Context, onlyGGUF bool) (f file, commit string, err error) {
	err = errAbsent
	for _, name := range landmarks {
		if errors.Is(err, errAbsent) && !onlyGGUF {
			f, commit, err = r.client.head(ctx, r.revision, name)
		}
	}
	if errors.Is(err, errAbsent) {
		var name string
		name, err = r.anyGGUF(ctx, err, onlyGGUF)
		if err != nil {
			return f, "", err
		}
		f, commit, err = r.client.head(ctx, r.revision, name)
	}
	if err != nil {
		return f, "", fmt.Errorf("cannot download %q: %w", r.id, err)
	}
	return f, commit, nil
}

func (r *repository) anyGGUF(ctx context.Context, absence error, onlyGGUF bool) (string, error) {
	sizes, err := r.listing(ctx, r.revision)
	files := slices.Collect(maps.Keys(sizes))
	choices := layout.ChoicesIn(files)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, errAbsent) && onlyGGUF, err != nil && errors.Is(absence, errBareNotFound):
		return "", fmt.Errorf("cannot download %q at revision %q: %w", r.id, r.revision, errNoSuchModel)
	case err != nil && onlyGGUF:
		return "", fmt.Errorf("cannot list the files of %q: %w", r.id, err)
	case len(choices) > 0:
		return choices[0], nil
	case onlyGGUF:
		return "", fmt.Errorf("%q has no GGUF file: leave out the tag", r.id)
	}
	return "", noConfig(r.id, files)
}

// listing has the size of each file of a revision.
func (r *repository) listing(ctx context.Context, revision string) (map[string]int64, error) {
	if r.outage != nil {
		return nil, r.outage
	}
	return r.client.list(ctx, revision)
}

// adopt makes this commit the one that its revision leads to.
func (r *repository) adopt() error {
	err := r.cache.setRef(r.revision, r.commit)
	if err != nil {
		return cannotWrite(err)
	}
	r.supersedes = false
	return nil
}

// find describes a file or returns errAbsent, asking the hub only what the cache cannot tell.
func (r *repository) find(ctx context.Context, name string) (file, error) {
	if !r.opts.Refresh {
		if size := sizeOf(r.cache.file(r.commit, name)); size >= 0 {
			return file{name: name, size: size}, nil
		}
		if r.cache.knowsAbsent(r.commit, name) {
			return file{}, errAbsent
		}
	}
	known, asked := r.answers[name]
	if !asked {
		var err error
		known, err = r.ask(ctx, name)
		if err != nil {
			return file{}, r.cannotDownload(name, err)
		}
		r.answers[name] = known
	}
	if known == (file{}) {
		r.cache.noteAbsence(r.commit, name)
		return file{}, errAbsent
	}
	return known, nil
}

func (r *repository) ask(ctx context.Context, name string) (file, error) {
	if r.outage != nil {
		return file{}, r.outage
	}
	f, _, err := r.client.head(ctx, r.commit, name)
	if errors.Is(err, errBareNotFound) && !r.onHub {
		// A mirror may lack the whole commit. Noting the file as absent would mislead every later run, Python's too.
		_, _, err = r.client.head(ctx, r.commit, r.cache.landmark(r.commit))
		if err == nil {
			err = errAbsent
		} else if errors.Is(err, errAbsent) {
			err = unavailableError{errNoSuchRevision}
		}
	}
	if err == nil || errors.Is(err, errAbsent) {
		r.onHub = true
		return f, nil
	}
	if isUnavailable(err) {
		r.outage = err
	}
	return file{}, err
}

// fetch puts files into the snapshot, if the disk has room for them all.
func (r *repository) fetch(ctx context.Context, files ...file) error {
	var missing []file
	var needed int64
	for _, f := range files {
		if f.etag == "" || r.has(f) {
			continue
		}
		missing = append(missing, f)
		if sizeOf(r.cache.blob(f.etag)) != f.size {
			needed += f.size - max(0, sizeOf(r.cache.incomplete(f.etag)))
		}
	}
	err := requireDisk(r.cache.dir, needed)
	if err != nil {
		err = fmt.Errorf("%q %w: free some space, or set HF_HUB_CACHE to a folder on another disk", r.id, err)
		return unavailableError{explainSize(err, missing...)}
	}
	for _, f := range missing {
		err := r.download(ctx, f)
		if err != nil {
			return r.cannotDownload(f.name, explainSize(err, f))
		}
	}
	return nil
}

func (r *repository) has(f file) bool {
	return sizeOf(r.cache.file(r.commit, f.name)) == f.size
}

func (r *repository) cannotDownload(name string, cause error) error {
	return fmt.Errorf("cannot download %s of %q: %w", name, r.id, cause)
}
