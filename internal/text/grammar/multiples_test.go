package grammar

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

// A number is taken just if it is a multiple within the bounds, and no start of one is a dead end.
func TestMultiplesAgreeWithArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	spell := func(hundredths int) string { return strconv.FormatFloat(float64(hundredths)/100, 'f', -1, 64) }
	for range 40 {
		divisor := []int{1, 7, 25, 130, 300, 1024, 2000}[random.IntN(7)]
		lo := random.IntN(3000) - 2000
		hi := lo + random.IntN(3000)
		schema := fmt.Sprintf(`{"type": "number", "multipleOf": %s, "minimum": %s, "exclusiveMaximum": %s}`, spell(divisor), spell(lo), spell(hi))
		rule, err := new(Compiler).Compile([]byte(schema))
		if err != nil {
			rule = nothing
		}
		m := NewMatcher(rule, testVocabulary)
		m.state()
		for n := -2100; n < 4100; n++ {
			after := m.follow([]byte(spell(n)), 0)
			if (after != nil && after.mayEnd) != (n%divisor == 0 && n >= lo && n < hi) {
				t.Fatalf("%s is wrong about %s (%v)", schema, spell(n), err)
			}
		}
		for i := 0; i < 5 && err == nil; i++ {
			walk(t, rule, random)
		}
	}
}
