package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"time"

	"github.com/gofrs/flock"
)

var errCorrupt = errors.New("what arrived differs from the hub's size or checksum, and was discarded: try again, or check any proxy or mirror")

// download puts one file into the snapshot, under the lock that Python takes for it too.
func (r *repository) download(ctx context.Context, f file) error {
	err := cmp.Or(makeParent(r.cache.lock(f.etag)), makeParent(r.cache.blob(f.etag)))
	if err != nil {
		return unavailableError{cannotWrite(err)}
	}
	lock := flock.New(r.cache.lock(f.etag), flock.SetPermissions(0o666))
	defer lock.Close()
	waited, err := r.acquire(ctx, lock, f)
	if err != nil {
		return err
	}
	isNew := !r.has(f) && sizeOf(r.cache.blob(f.etag)) != f.size
	if isNew {
		err = r.downloadBlob(ctx, f)
	} else if waited {
		r.report(f, f.size)
	}
	if err != nil {
		return err
	}
	os.Remove(r.cache.absence(r.commit, f.name))
	if r.has(f) { // another run put it there, or a link was waiting for its blob
		return nil
	}
	err = r.place(f, isNew)
	if err != nil {
		return cannotWrite(err)
	}
	return nil
}

// place puts a blob into the snapshot. Without links, a new one moves there. An older one is copied, since another
// snapshot may link to it.
func (r *repository) place(f file, isNew bool) error {
	path := r.cache.file(r.commit, f.name)
	err := makeParent(path)
	if err != nil {
		return err
	}
	os.Remove(path)
	if !r.client.env.noLinks {
		err = r.cache.link(r.commit, f)
		if err == nil {
			return nil
		}
	}
	if isNew {
		return os.Rename(r.cache.blob(f.etag), path)
	}
	return copyFile(r.cache.blob(f.etag), path)
}

// acquire takes the lock, showing the progress of whichever process holds it meanwhile.
func (r *repository) acquire(ctx context.Context, lock *flock.Flock, f file) (waited bool, err error) {
	for ; ; waited = true {
		locked, err := lock.TryLock()
		if err != nil {
			return waited, unavailableError{cannotWrite(err)}
		} else if locked {
			return waited, nil
		}
		if done := max(0, sizeOf(r.cache.incomplete(f.etag))); done < f.size {
			r.report(f, done)
		}
		err = sleep(ctx, 100*time.Millisecond)
		if err != nil {
			return waited, err
		}
	}
}

func (r *repository) report(f file, done int64) {
	if r.opts.Progress != nil {
		r.opts.Progress(Progress{Model: r.id, File: f.name, Destination: r.cache.dir, Done: done, Total: f.size})
	}
}

// downloadBlob continues what an earlier run left, and renames it into place once it is verified.
func (r *repository) downloadBlob(ctx context.Context, f file) error {
	incomplete, err := os.OpenFile(r.cache.incomplete(f.etag), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return unavailableError{cannotWrite(err)}
	}
	defer incomplete.Close()
	r.report(f, min(max(0, sizeOf(incomplete.Name())), f.size))
	d := &draft{want: f, disk: incomplete, digest: newDigest(f), report: func(done int64) { r.report(f, done) }}
	d.size, err = io.Copy(d.digest, incomplete)
	if err != nil {
		return err
	}
	resumed := d.size > 0
	err = r.complete(ctx, d)
	if errors.Is(err, errCorrupt) && resumed { // what the earlier run left may be to blame
		err = d.restart()
		if err == nil {
			err = r.complete(ctx, d)
		}
	}
	if errors.Is(err, errCorrupt) {
		incomplete.Close()
		os.Remove(incomplete.Name())
	}
	if err != nil {
		return err
	}
	err = cmp.Or(incomplete.Sync(), incomplete.Close())
	if err != nil {
		return cannotWrite(err)
	}
	return os.Rename(incomplete.Name(), r.cache.blob(f.etag))
}

func (r *repository) complete(ctx context.Context, d *draft) error {
	if d.size < d.want.size {
		err := r.client.get(ctx, r.commit, d)
		if err != nil {
			return err
		}
	}
	// Only a mirror's etag can be of another length. It is no checksum that we know, and the size must do.
	sum := hex.EncodeToString(d.digest.Sum(nil))
	if d.size != d.want.size || len(sum) == len(d.want.etag) && sum != d.want.etag {
		return errCorrupt
	}
	return nil
}

// newDigest starts the hash that a file's etag is: SHA-256 for a large file, git's SHA-1 for a small one.
func newDigest(f file) hash.Hash {
	if len(f.etag) == 2*sha256.Size {
		return sha256.New()
	}
	digest := sha1.New()
	fmt.Fprintf(digest, "blob %d\x00", f.size)
	return digest
}

// draft is a blob on its way to the disk, hashed as it comes.
type draft struct {
	want   file
	disk   *os.File
	digest hash.Hash
	size   int64
	report func(done int64)
}

func (d *draft) Write(p []byte) (int, error) {
	if int64(len(p)) > d.want.size-d.size {
		return 0, errCorrupt
	}
	_, err := d.disk.WriteAt(p, d.size)
	if err != nil {
		return 0, cannotWrite(err)
	}
	d.digest.Write(p)
	d.size += int64(len(p))
	d.report(d.size)
	return len(p), nil
}

func (d *draft) restart() error {
	d.size, d.digest = 0, newDigest(d.want)
	return d.disk.Truncate(0)
}
