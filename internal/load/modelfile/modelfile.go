// Package modelfile reads the text and JSON files of a model folder, each within a size limit.
package modelfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// MaxConfigBytes limits config.json and the other settings files.
const MaxConfigBytes = 16 << 20

// Read returns a file's content without its UTF-8 byte order mark. A missing file's error wraps fs.ErrNotExist.
func Read(path string, limit int64) ([]byte, error) {
	content, err := ReadStart(path, limit+1)
	if err != nil {
		return nil, err
	}
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d MiB: check that it is the right file", path, limit>>20)
	}
	err = RefuseLFSPointer(path, content)
	if err != nil {
		return nil, err
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), nil
}

// Optional drops the error of reading a file that a model need not have.
func Optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// ReadStart returns up to so many bytes from the start of a file.
func ReadStart(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, size))
}

// RefuseLFSPointer reports a file whose first bytes show it to be the stub that Git leaves without Git LFS.
func RefuseLFSPointer(path string, head []byte) error {
	if bytes.HasPrefix(head, []byte("version https://git-lfs")) {
		return fmt.Errorf("%s is a Git LFS pointer, not the file itself: run `git lfs pull` in its folder", path)
	}
	return nil
}

// CheckSize refuses a size in a config that no real model has, before anything is allocated for it.
func CheckSize(key string, size, limit int) error {
	if size < 1 || size > limit {
		return fmt.Errorf("%s is %d, and must be from 1 to %d", key, size, limit)
	}
	return nil
}
