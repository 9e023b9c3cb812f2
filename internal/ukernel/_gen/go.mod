module github.com/infer/infer/internal/ukernel/_gen

go 1.26.0
