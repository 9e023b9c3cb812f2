//go:build !amd64 && !arm64 && !(linux && riscv64)

package ukernel

func detect() []ISA { return nil }
