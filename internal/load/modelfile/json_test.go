package modelfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func TestJSONMayHavePythonsNumbers(t *testing.T) {
	const content = `{"low": -Infinity, "high": { "__float__": "Infinity" }, "unread": [0.0, Infinity, NaN, {"__float__": "NaN"}],
		"text": "a \" Infinity, NaN {\"__float__\": \"NaN\"}"}`
	var got struct {
		Low, High float64
		Text      string
	}
	err := DecodeJSON("config.json", []byte(content), &got)
	if err != nil || got.Low > -1e300 || got.High < 1e300 || got.Text != `a " Infinity, NaN {"__float__": "NaN"}` {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAKeyThatCannotBeInfiniteIsNamed(t *testing.T) {
	for _, number := range []string{"Infinity", "NaN", `{"__float__": "-Infinity"}`} {
		var into struct {
			Epsilon float32 `json:"rms_norm_eps"`
		}
		err := DecodeJSON("config.json", []byte(`{"rms_norm_eps": `+number+`}`), &into)
		if err == nil || !strings.Contains(err.Error(), "rms_norm_eps") {
			t.Errorf("%s: got %v", number, err)
		}
	}
}

func FuzzPlainJSONIsLeftAsItIs(f *testing.F) {
	f.Add([]byte(`{"Infinity": ["NaN", "\\", "\" -Infinity"]}`))
	f.Add([]byte(`[NaN, "`))
	f.Fuzz(func(t *testing.T, content []byte) {
		got := withFiniteNumbers(content)
		if json.Valid(content) && !bytes.Contains(content, []byte("__float__")) && !bytes.Equal(got, content) {
			t.Errorf("%s became %s", content, got)
		}
	})
}
