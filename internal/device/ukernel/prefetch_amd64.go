package ukernel

//go:noescape
func prefetchRows(first *float32, strideBytes, rows, rowBytes int)
