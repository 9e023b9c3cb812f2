package hub

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"

	"github.com/infer/infer/internal/load/hub/layout"
	"github.com/infer/infer/internal/load/modelfile"
)

// PeekWeights returns up to so many bytes from the start of a single file of weights, without downloading the rest.
func (m *Model) PeekWeights(ctx context.Context, size int64) ([]byte, error) {
	weights, err := m.find(ctx, m.InBody(layout.SingleFile))
	if errors.Is(err, errAbsent) {
		return nil, layout.NoWeights(m.Name, m.list(ctx))
	} else if err != nil {
		return nil, err
	}
	if m.repo != nil && !m.repo.has(weights) {
		start := make([]byte, min(size, weights.size))
		_, err = remoteFile{ctx, m.repo, weights}.ReadAt(start, 0)
		return start, err
	}
	return modelfile.ReadStart(filepath.Join(m.Dir, weights.name), size)
}

// remoteFile makes a request for each read, which must lie within the file.
type remoteFile struct {
	ctx  context.Context
	repo *repository
	file
}

func (f remoteFile) ReadAt(dst []byte, offset int64) (int, error) {
	c := f.repo.client
	err := c.request(f.ctx, http.MethodGet, c.fileURL(f.repo.commit, f.name), &offset, c.env.downloadTimeout, func(response *http.Response) (err error) {
		if response.StatusCode != http.StatusPartialContent { // the server ignores ranges
			_, err = io.CopyN(io.Discard, response.Body, offset)
		}
		if err == nil {
			_, err = io.ReadFull(response.Body, dst)
		}
		return err
	})
	if err != nil {
		return 0, f.repo.cannotDownload(f.name, explainSize(err, f.file))
	}
	return len(dst), nil
}
