package bert

import "math/bits"

// usedBuckets is how many rows of its table of biases MPNet reads, whatever config.json says.
const usedBuckets = 32

// mpnetBucket gives each side of a query 16 buckets: one for each distance below 8, and then two for each doubling.
func mpnetBucket(offset int) int {
	const side, exact = usedBuckets / 2, usedBuckets / 4
	bucket := min(max(offset, -offset), 128)
	if bucket >= exact {
		halfDoublings := bits.Len(uint(bucket*bucket/(exact*exact))) - 1
		bucket = min(exact+halfDoublings, side-1)
	}
	if offset > 0 {
		return side + bucket
	}
	return bucket
}
