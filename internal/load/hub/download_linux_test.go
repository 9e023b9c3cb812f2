package hub

import (
	"strings"
	"syscall"
	"testing"
)

// A limit on file size makes a write fail part of the way, as a full disk does.
func TestAFullDiskLeavesACacheThatWorks(t *testing.T) {
	const room = 5_000_000 // the limit binds go test's own log too
	large := decoder.with(folder{single: strings.Repeat(weights, 15)})
	server, _ := serve(t, large)
	var unlimited syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	m, err := Locate(t.Context(), id, Options{})
	must(t, err)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: unlimited.Max}))
	err = m.FetchWeights(t.Context())
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	wantError(t, err, "cannot write", "space")
	wantFiles(t, mustPull(t, Options{}).Dir, large)
	wantRanges(t, server, "", "bytes=5000000-")
}
