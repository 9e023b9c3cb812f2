package grammar

import (
	"fmt"
	"runtime"
	"sort"
	"strings"
	"testing"
)

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// BenchmarkLargestRules reports the memory that stays in use for the largest schema of each shape that compiles.
func BenchmarkLargestRules(b *testing.B) {
	properties := func(format string) func(int) string {
		return func(n int) string { return `{"properties": {` + repeated(`"%d": `+format, n) + `}}` }
	}
	for name, schemaOf := range map[string]func(n int) string{
		"states":    func(n int) string { return fmt.Sprintf(`{"pattern": "^a+b{1,%d}$"}`, n) },
		"edges":     func(n int) string { return fmt.Sprintf(`{"pattern": "^a+\\pL{1,%d}$"}`, n/64+1) },
		"length":    func(n int) string { return fmt.Sprintf(`{"format": "uri", "minLength": %d}`, n) },
		"patterns":  properties(`{"pattern": "^%d$", "type": "string"}`),
		"bounds":    properties(`{"maximum": %d}`),
		"divisors":  properties(`{"multipleOf": %d, "type": "integer"}`),
		"any types": properties(`{"maxItems": %d}`),
		"names":     func(n int) string { return `{"required": ["` + strings.Repeat("a", 4*n) + `"]}` },
		"objects":   func(n int) string { return `{"enum": [` + repeated(`{"%d": %d}`, n) + `]}` },
		"constants": func(n int) string { return `{"enum": [` + repeated(`%d, %d`, n) + `]}` },
		"products": func(n int) string {
			union := `{"anyOf": [` + repeated(`{"required": ["%d", "%d"]}`, n/256+1) + `]}`
			return `{"allOf": [` + union + `, ` + union + `]}`
		},
	} {
		b.Run(name, func(b *testing.B) {
			const stride = 64
			fitting := sort.Search(1<<11, func(i int) bool {
				_, err := new(Compiler).Compile([]byte(schemaOf(stride * (i + 1))))
				return err != nil
			})
			for b.Loop() {
				before := liveBytes()
				rule := mustCompile(b, schemaOf(stride*fitting))
				b.ReportMetric(float64(liveBytes()-before)/1e6, "MB-kept")
				runtime.KeepAlive(rule)
			}
			b.ReportMetric(float64(stride*fitting), "size")
		})
	}
}
