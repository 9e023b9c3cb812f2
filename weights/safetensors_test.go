package weights

import (
	"math/big"
	"strings"
	"testing"
)

func entriesOf(file string) ([]entry, error) {
	return readHeader("file", strings.NewReader(file), int64(len(file)))
}

func oneTensor(fields, data string) string {
	return safetensors(`{"a":{`+fields+`}}`, data)
}

func twoTensors(secondName, secondOffsets, data string) string {
	return safetensors(`{"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},`+
		`"`+secondName+`":{"dtype":"U8","shape":[2],"data_offsets":`+secondOffsets+`}}`, data)
}

var brokenFiles = map[string]struct{ file, want string }{
	"header over the limit": {"\x01\xe1\xf5\x05\x00\x00\x00\x00{}", "limit of 100 MB"},
	"header at the limit":   {"\x00\xe1\xf5\x05\x00\x00\x00\x00{}", "cut short"},
	"a web page":            {"<!DOCTYPE html>", "not a valid safetensors file"},
	"no header":             {safetensors("", ""), "not a JSON object"},
	"an array":              {safetensors("[]", ""), "not a JSON object"},
	"text after the header": {safetensors("{}x", ""), "not a JSON object"},
	"not UTF-8":             {safetensors("{\"\xff\":{}}", ""), "UTF-8"},
	"bad metadata":          {safetensors(`{"__metadata__":3}`, ""), "__metadata__"},
	"gap":                   {twoTensors("b", "[3,5]", "12345"), `gap before tensor "b"`},
	"gap at the start":      {oneTensor(`"dtype":"U8","shape":[1],"data_offsets":[1,2]`, "12"), "gap"},
	"overlap":               {twoTensors("b", "[1,3]", "123"), `"b" overlaps`},
	"duplicate":             {twoTensors(`\u0061`, "[2,4]", "1234"), `"a" appears twice`},
	"bytes left over":       {twoTensors("b", "[2,4]", "123456"), "2 bytes follow"},
	"size against shape":    {oneTensor(`"dtype":"F32","shape":[2],"data_offsets":[0,4]`, "1234"), "4 bytes do not match F32 of shape [2]"},
	"half a byte":           {oneTensor(`"dtype":"F4","shape":[3],"data_offsets":[0,1]`, "1"), "do not match"},
	"shape that wraps to 0": {oneTensor(`"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]`, ""), "out of range"},
	"negative dimensions":   {oneTensor(`"dtype":"U8","shape":[-1,-1],"data_offsets":[0,1]`, "1"), "out of range"},
	"reversed offsets":      {oneTensor(`"dtype":"U8","shape":[1],"data_offsets":[1,0]`, "1"), "no range"},
	"offsets that wrap":     {oneTensor(`"dtype":"U8","shape":[1],"data_offsets":[9223372036854775806,9223372036854775807]`, "1"), "no range"},
	"no shape":              {oneTensor(`"dtype":"U8","data_offsets":[0,1]`, "1"), "needs a shape"},
	"unknown dtype":         {oneTensor(`"dtype":"Q4","shape":[1],"data_offsets":[0,1]`, "1"), `"Q4" is unknown`},
}

func TestBrokenFiles(t *testing.T) {
	for name, test := range brokenFiles {
		t.Run(name, func(t *testing.T) {
			_, err := entriesOf(test.file)
			wantError(t, err, test.want)
		})
	}
}

func TestAFileCutAnywhereSaysSo(t *testing.T) {
	for size := range len(mixed) {
		_, err := entriesOf(mixed[:size])
		wantError(t, err, "cut short")
	}
}

func FuzzReadHeader(f *testing.F) {
	f.Add(mixed)
	for _, test := range brokenFiles {
		f.Add(test.file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		checkAccepted(t, file)
		if len(file) > lengthBytes { // few mutations keep the length right by themselves
			header := file[lengthBytes : lengthBytes+strings.LastIndex(file[lengthBytes:], "}")+1]
			checkAccepted(t, safetensors(header, file[lengthBytes+len(header):]))
		}
	})
}

// checkAccepted holds a file that is not refused to the format's rules.
func checkAccepted(t *testing.T, file string) {
	entries, err := entriesOf(file)
	if err != nil {
		return
	}
	end, seen := int64(len(file)), map[string]bool{}
	for i := len(entries) - 1; i >= 0; i-- {
		e := entries[i]
		bits := big.NewInt(elementBits[e.dtype])
		for _, size := range e.shape {
			bits.Mul(bits, big.NewInt(int64(size)))
		}
		if seen[e.name] || e.end != end || e.start < lengthBytes || bits.Cmp(big.NewInt(8*(e.end-e.start))) != 0 {
			t.Fatalf("accepted %+v in %q", e, file)
		}
		end, seen[e.name] = e.start, true
	}
}
