//go:build !amd64

package ukernel

func identifyCPU() (maker string, cacheBytes int) { return "", 0 }
