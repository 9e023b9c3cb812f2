package deberta

import (
	"math"
	"slices"

	"github.com/infer/infer/internal/device/nn"
)

// scale keeps the variance of a score, whichever terms it has.
func (s settings) scale() float32 {
	terms := 1
	if s.meetQueries {
		terms++
	}
	if s.meetKeys {
		terms++
	}
	return float32(1 / math.Sqrt(float64(terms*s.heads.Dim)))
}

func (s settings) bucketsEachWay() int {
	if s.Buckets > 0 {
		return s.Buckets
	}
	return s.Farthest
}

// bucket is the row of the table for a key at an offset from its query. Earlier keys have later rows.
func (s settings) bucket(offset int) int {
	distance := max(offset, -offset)
	if exact := s.Buckets / 2; s.Buckets > 0 && distance > exact {
		// This rounds to float32 wherever transformers does, so that a distance at a bucket's edge falls on the same side.
		log := func(x float32) float32 { return float32(math.Log(float64(x))) }
		share := log(float32(distance)/float32(exact)) / log(float32(float64(s.Farthest-1)/float64(exact)))
		distance = exact + int(math.Ceil(float64(float32(share*float32(exact-1)))))
	}
	middle := s.bucketsEachWay()
	if offset > 0 {
		return max(middle-distance, 0)
	}
	return min(middle+distance, 2*middle-1)
}

// loadRelative loads what the layers share, or returns nil if scores have no relative terms.
func (s settings) loadRelative(encoder nn.Loader, context int) *nn.Relative {
	if !s.Relative || !s.meetQueries && !s.meetKeys {
		return nil
	}
	vectors := &nn.RelativeVectors{
		Table: encoder.Table("rel_embeddings", 2*s.bucketsEachWay(), s.Hidden), MeetQueries: s.meetQueries, MeetKeys: s.meetKeys,
	}
	if slices.Contains(s.BucketNorms, "layer_norm") {
		vectors.Norm = s.norm(encoder, "LayerNorm")
	}
	return &nn.Relative{Buckets: nn.OffsetBuckets(context, s.bucket), Vectors: vectors}
}

// layerRelative adds a layer's projection to what the layers share.
func (s settings) layerRelative(attention nn.Loader, shared *nn.Relative, qkv nn.Linear) *nn.Relative {
	if shared == nil {
		return nil
	}
	vectors := *shared.Vectors
	vectors.Projection = qkv
	if !s.SharesProjection {
		// A term that is left out has no weights, so the other's fill its place, to no effect.
		query, key := "pos_query_proj", "pos_key_proj"
		if !s.meetKeys {
			query = key
		}
		if !s.meetQueries {
			key = query
		}
		vectors.Projection = attention.Linear("positions", nn.Identity, s.square(attention, query), s.square(attention, key))
	}
	return &nn.Relative{Buckets: shared.Buckets, Vectors: &vectors}
}
