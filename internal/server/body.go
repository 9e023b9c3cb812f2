package server

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/infer/infer/internal/device/offheap"
)

// smallBodyBytes is the size up to which a body never waits its turn.
const smallBodyBytes = lightBytes / workPerTextByte

// body is a request's bytes. One that may wait lies outside the Go heap, where the collector would let as much garbage
// gather again.
type body struct {
	content []byte
	memory  offheap.Arena
}

func (b *body) read(w *reply, r *http.Request, limit int64) error {
	tooLarge := failf(http.StatusRequestEntityTooLarge, "request_too_large", "the body is over the limit of %d bytes (--max-body): send less at once", limit)
	if r.ContentLength > limit {
		return tooLarge
	}
	size := r.ContentLength
	if size < 0 { // it comes in chunks
		size = limit
	}
	buffer, err := b.newBuffer(int(size))
	if err != nil {
		return err
	}
	_, err = buffer.ReadFrom(http.MaxBytesReader(w.ResponseWriter, r.Body, limit))
	b.content = buffer.Bytes()
	_, isOver := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isOver:
		return tooLarge
	case err != nil:
		return failf(http.StatusRequestTimeout, "incomplete_body", "the body did not arrive in full within %v: send it again", readTimeout)
	}
	return nil
}

func (b *body) newBuffer(size int) (*bytes.Buffer, error) {
	if size <= smallBodyBytes {
		return new(bytes.Buffer), nil
	}
	room, err := b.memory.Bytes(size + bytes.MinRead) // with less to spare, a buffer grows
	b.memory.Finish()
	return bytes.NewBuffer(room[:0]), err
}

func (b *body) free() {
	b.content = nil
	_ = b.memory.Free() // unmapping fails only for what was never mapped
}
