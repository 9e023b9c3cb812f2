package tensor_test

import (
	"fmt"

	"github.com/infer/infer/tensor"
)

func Example() {
	m := tensor.NewMatrix(2, 3)
	m.SliceCols(1, 3).Row(1)[0] = 7 // a view shares its values
	fmt.Println(m.Data)
	fmt.Println(len(tensor.BF16.Append(nil, m.Data)), "bytes as", tensor.BF16)
	// Output:
	// [0 0 0 0 7 0]
	// 12 bytes as BF16
}
