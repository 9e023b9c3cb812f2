//go:build !amd64

package ukernel

func identifyCPU() cpuModel { return cpuModel{} }
