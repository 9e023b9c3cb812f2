module github.com/infer/infer/internal/device/ukernel/_gen

go 1.26.0
