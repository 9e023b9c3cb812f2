//go:build !unix

package ukernel

import "testing"

func guarded(_ *testing.T, size int) []byte { return make([]byte, size) }
