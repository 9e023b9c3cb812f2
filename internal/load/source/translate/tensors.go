package translate

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infer/infer/internal/device/quant"
	"github.com/infer/infer/tensor"
)

var inLayer = regexp.MustCompile(`^blk\.(\d+)\.(\w+)$`)

// rename also undoes what the converter did to the values.
func (a architecture) rename(inFile map[string]tensor.Tensor, headDim int) (map[string]namedTensor, error) {
	renamed := make(map[string]namedTensor, len(inFile))
	for _, name := range slices.Sorted(maps.Keys(inFile)) {
		if name == factorsTensor || name == shortFactorsTensor || name == longFactorsTensor {
			continue
		}
		t, ending := inFile[name], path.Ext(name)
		stem, role := a.stemFor(strings.TrimSuffix(name, ending))
		if stem == "" || ending != ".weight" && ending != ".bias" {
			return nil, fmt.Errorf("it has the tensor %.80q, which is not supported in this architecture: use the safetensors model", name)
		}
		switch {
		case a.interleavesPairs && (role == "attn_q" || role == "attn_k"):
			if headDim < 2 || t.Shape[0]%headDim != 0 {
				return nil, fmt.Errorf("tensor %q is not whole heads of %d: convert the model again", name, headDim)
			}
			t = withHalvesApart(t, headDim)
		case a.raisesNorms && strings.HasSuffix(stem, "norm"):
			t = tensor.Tensor{DType: tensor.F32, Shape: t.Shape, Data: lessOne{t}}
		case a.turnsMatrices && role != "" && len(t.Shape) == 2:
			ending += ".T"
		}
		renamed[stem+ending] = namedTensor{t, name}
	}
	return renamed, nil
}

// stemFor is "" for a name that is not known. The role is that of a layer's tensor.
func (n names) stemFor(stemInFile string) (stem, role string) {
	parts := inLayer.FindStringSubmatch(stemInFile)
	if parts == nil || n.inLayer[parts[2]] == "" {
		return n.top[stemInFile], ""
	}
	return strings.Join([]string{n.layers, parts[1], n.inLayer[parts[2]]}, "."), parts[2]
}

// withHalvesApart has the even rows of each head, and then its odd ones.
func withHalvesApart(t tensor.Tensor, headDim int) tensor.Tensor {
	cols := t.Len() / t.Shape[0]
	quantised, isQuantised := t.Data.(quant.Data)
	if isQuantised && len(t.Shape) > 1 {
		quantised.Groups = halvesApart{quantised.Groups, headDim, quantised.Type.RowBytes(cols)}
		t.Data = quantised
	} else {
		t.Data = halvesApart{t.Data, headDim, cols * t.DType.Size()}
	}
	return t
}

type halvesApart struct {
	interleaved       io.ReaderAt
	headDim, rowBytes int
}

// ReadAt reads whole heads, since a system call for each row would take longer.
func (h halvesApart) ReadAt(dst []byte, offset int64) (done int, err error) {
	head := make([]byte, h.headDim*h.rowBytes)
	for done < len(dst) {
		inHead := int((offset + int64(done)) % int64(len(head)))
		n, err := h.interleaved.ReadAt(head, offset+int64(done-inHead))
		if n < len(head) {
			return done, err
		}
		for row, skipped := inHead/h.rowBytes, inHead%h.rowBytes; row < h.headDim; row, skipped = row+1, 0 {
			from := 2*row%h.headDim + 2*row/h.headDim
			done += copy(dst[done:], head[from*h.rowBytes:][skipped:h.rowBytes])
		}
	}
	return done, nil
}

// lessOne reads as float32.
type lessOne struct{ raised tensor.Tensor }

func (l lessOne) ReadAt(dst []byte, offset int64) (int, error) {
	values, err := l.raised.Float32s()
	if err != nil {
		return 0, err
	}
	for i := range values {
		values[i]--
	}
	return bytes.NewReader(tensor.F32.Append(nil, values)).ReadAt(dst, offset)
}
