//go:build !amd64

package ukernel

func detect() []ISA { return nil }
