package nn

// Relative adds to attention's scores terms that depend on where the key lies from the query. Each offset falls in a
// bucket, which has either Biases or Vectors. It is for attention that is not causal and whose heads share no keys.
type Relative struct {
	// Buckets has an entry for each offset: see OffsetBuckets.
	Buckets []int
	// Biases has a number for each bucket and head, in that order.
	Biases  []float32
	Vectors *RelativeVectors
}

// RelativeVectors give each bucket a query and a key of its own. Their products are scaled as the scores are.
// The buckets must go one way as the offset grows.
type RelativeVectors struct {
	// Table has a row for each bucket. It goes through Norm, if there is one, and Projection, which gives queries and
	// keys as a layer's fused projection does. Any values after them are not used.
	Table      Rows
	Norm       Norm
	Projection Linear
	// MeetQueries adds the token's query times the bucket's key, and MeetKeys the token's key times the bucket's query.
	MeetQueries, MeetKeys bool
}

// OffsetBuckets lists the bucket of each offset that a context has room for, from the farthest key before a query to
// the farthest after it.
func OffsetBuckets(context int, bucket func(offset int) int) []int {
	buckets := make([]int, 2*context-1)
	for i := range buckets {
		buckets[i] = bucket(i - (context - 1))
	}
	return buckets
}
