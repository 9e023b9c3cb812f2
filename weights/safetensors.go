package weights

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/infer/infer/internal/load/hub/layout"
	"github.com/infer/infer/internal/load/modelfile"
)

// A safetensors file is the header's length, the header in JSON, then the tensors back to back.
const (
	lengthBytes    = 8
	maxHeaderBytes = 100_000_000
)

// elementBits has every type of the format, so that tensors which no model reads are validated too.
var elementBits = map[string]int64{
	"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6,
	"BOOL": 8, "U8": 8, "I8": 8, "F8_E4M3": 8, "F8_E5M2": 8, "F8_E8M0": 8, "F8_E4M3FNUZ": 8, "F8_E5M2FNUZ": 8,
	"U16": 16, "I16": 16, "F16": 16, "BF16": 16,
	"U32": 32, "I32": 32, "F32": 32,
	"U64": 64, "I64": 64, "F64": 64, "C64": 64,
}

// entry describes one tensor of a file.
type entry struct {
	name, dtype string
	shape       []int
	start, end  int64 // from the start of the file
}

// readHeader returns a file's entries, once sure that they cover its data exactly.
func readHeader(path string, file io.ReaderAt, size int64) ([]entry, error) {
	head := make([]byte, min(size, 64))
	_, err := io.ReadFull(io.NewSectionReader(file, 0, size), head)
	if err != nil {
		return nil, err
	}
	err = refuseOtherFormat(path, head)
	if err != nil {
		return nil, err
	}
	if size < lengthBytes {
		return nil, cutShort(path, size, lengthBytes)
	}
	length := binary.LittleEndian.Uint64(head)
	if length > maxHeaderBytes {
		return nil, invalid(path, fmt.Errorf("it claims a header of %d bytes, over the limit of 100 MB", length))
	}
	dataStart := lengthBytes + int64(length)
	if size < dataStart {
		return nil, cutShort(path, size, dataStart)
	}
	header := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(file, lengthBytes, int64(length)), header)
	if err != nil {
		return nil, err
	}
	entries, err := parseHeader(header, dataStart)
	if err != nil {
		return nil, invalid(path, err)
	}
	dataEnd, err := endOfData(entries, dataStart)
	switch {
	case err != nil:
		return nil, invalid(path, err)
	case size < dataEnd:
		return nil, cutShort(path, size, dataEnd)
	case size > dataEnd:
		return nil, invalid(path, fmt.Errorf("%d bytes follow the last tensor", size-dataEnd))
	}
	return entries, nil
}

// refuseOtherFormat knows a file that was only renamed. Read as a header's length, each signature is over the limit.
func refuseOtherFormat(path string, head []byte) error {
	const gguf, torchZip = "GGUF", "PK\x03\x04\x00\x00\x08\x08"
	switch {
	case bytes.HasPrefix(head, []byte(gguf)):
		return fmt.Errorf("%s is a GGUF file: name the file itself as the model, and not its folder", path)
	case bytes.HasPrefix(head, []byte(torchZip)):
		return fmt.Errorf("%s is a PyTorch pickle, and %s", path, layout.PickleAdvice)
	}
	return modelfile.RefuseLFSPointer(path, head)
}

func cutShort(path string, size, needed int64) error {
	return fmt.Errorf("%s is cut short, with %d bytes where %d are needed: download or copy it again", path, size, needed)
}

func invalid(path string, cause error) error {
	return fmt.Errorf("%s is not a valid safetensors file (%w): download or save it again", path, cause)
}

// parseHeader walks the JSON object key by key, since decoding it into a map would hide duplicate names.
func parseHeader(header []byte, dataStart int64) ([]entry, error) {
	if !bytes.HasPrefix(header, []byte("{")) || !utf8.Valid(header) || !json.Valid(header) {
		return nil, errors.New("its header is not a JSON object in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(header))
	_, _ = decoder.Token() // in valid JSON, neither the brace nor a key can fail
	var entries []entry
	seen := map[string]bool{}
	for decoder.More() {
		key, _ := decoder.Token()
		name, _ := key.(string)
		if seen[name] {
			return nil, fmt.Errorf("the name %q appears twice", name)
		}
		seen[name] = true
		if name == "__metadata__" {
			err := decoder.Decode(&struct{}{})
			if err != nil {
				return nil, errors.New("its __metadata__ is not an object")
			}
			continue
		}
		e, err := parseEntry(decoder, name, dataStart)
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func parseEntry(decoder *json.Decoder, name string, dataStart int64) (entry, error) {
	var fields struct {
		DType   string  `json:"dtype"`
		Shape   []int   `json:"shape"`
		Offsets []int64 `json:"data_offsets"`
	}
	err := decoder.Decode(&fields)
	if err != nil {
		return entry{}, err
	}
	if fields.Shape == nil || len(fields.Offsets) != 2 {
		return entry{}, errors.New("it needs a shape and two data_offsets")
	}
	start, end := fields.Offsets[0], fields.Offsets[1]
	if start < 0 || end < start || end > math.MaxInt64-dataStart {
		return entry{}, fmt.Errorf("its data_offsets %v are no range", fields.Offsets)
	}
	bits, known := elementBits[fields.DType]
	if !known {
		return entry{}, fmt.Errorf("its dtype %q is unknown", fields.DType)
	}
	for _, size := range fields.Shape {
		if size < 0 || size > 0 && bits > math.MaxInt64/int64(size) {
			return entry{}, fmt.Errorf("its dimension %d is out of range", size)
		}
		bits *= int64(size)
	}
	if bits%8 != 0 || bits/8 != end-start {
		return entry{}, fmt.Errorf("its %d bytes do not match %s of shape %v", end-start, fields.DType, fields.Shape)
	}
	return entry{name, fields.DType, fields.Shape, dataStart + start, dataStart + end}, nil
}

// endOfData puts the entries in file order and checks that each starts where the last one ended.
func endOfData(entries []entry, dataStart int64) (int64, error) {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
	end := dataStart
	for _, e := range entries {
		switch {
		case e.start > end:
			return 0, fmt.Errorf("there is a gap before tensor %q", e.name)
		case e.start < end:
			return 0, fmt.Errorf("tensor %q overlaps another", e.name)
		}
		end = e.end
	}
	return end, nil
}
