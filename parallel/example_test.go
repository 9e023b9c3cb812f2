package parallel_test

import (
	"fmt"
	"log"

	"github.com/infer/infer/parallel"
)

func Example() {
	team, err := parallel.NewTeam(parallel.Config{Threads: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer team.Close()
	squares := make([]int, 5)
	team.For(len(squares), parallel.Clauses{}, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			squares[i] = i * i
		}
	})
	fmt.Println(squares)
	// Output: [0 1 4 9 16]
}
