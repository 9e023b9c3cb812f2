//go:build !amd64

package ukernel

func prefetchRows(*float32, int, int, int) {}
