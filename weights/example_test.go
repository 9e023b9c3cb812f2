package weights_test

import (
	"fmt"
	"log"

	"github.com/infer/infer/weights"
)

func Example() {
	checkpoint, err := weights.Open("../testdata/decoders/tinyllama")
	if err != nil {
		log.Fatal(err)
	}
	defer checkpoint.Close()
	norm, err := checkpoint.Tensor("model.norm.weight", 64)
	fmt.Println(norm.Shape, err)
	// Output: [64] <nil>
}
