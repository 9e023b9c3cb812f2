package hub

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/infer/infer/internal/machine"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// sizeOf is -1 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return -1
	}
	return info.Size()
}

func makeParent(path string) error {
	return os.MkdirAll(filepath.Dir(path), 0o777)
}

func requireDisk(dir string, needed int64) error {
	if free, known := machine.FreeDisk(dir); known && free < needed {
		return fmt.Errorf("needs %s more of disk, and %s has %s free", machine.FormatBytes(needed), dir, machine.FormatBytes(free))
	}
	return nil
}

// writeAtomically writes content in draftDir, then renames it to path. Unlike os.CreateTemp, it
// leaves permissions to the umask, so that a cache can be shared between users.
func writeAtomically(path, draftDir string, content io.Reader) error {
	err := makeParent(path)
	if err != nil {
		return err
	}
	draft, err := os.Create(filepath.Join(draftDir, rand.Text()+".incomplete"))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, content)
	err = cmp.Or(err, draft.Sync(), draft.Close())
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
