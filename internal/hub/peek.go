package hub

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/infer/infer/internal/hub/layout"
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
		return m.repo.peek(ctx, weights.name, size)
	}
	content, err := os.Open(filepath.Join(m.Dir, weights.name))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, size))
}

func (r *repository) peek(ctx context.Context, name string, size int64) (start []byte, err error) {
	c := r.client
	err = c.retry(ctx, nil, func() error {
		response, err := c.send(ctx, http.MethodGet, c.fileURL(r.commit, name), 0, c.env.downloadTimeout)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		start, err = io.ReadAll(io.LimitReader(response.Body, size))
		return err
	})
	if err != nil {
		return nil, r.cannotDownload(name, err)
	}
	return start, nil
}
