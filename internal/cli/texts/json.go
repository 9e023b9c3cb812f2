package texts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// parseJSON reads a line of JSONL or an item of an array: an object, or a bare string.
func (r Reader) parseJSON(origin Origin, value []byte) (Text, error) {
	text := Text{Origin: origin}
	value = bytes.TrimSpace(value)
	var object map[string]json.RawMessage
	var err error
	switch {
	case bytes.HasPrefix(value, []byte(`"`)) && r.Field == "":
		err = json.Unmarshal(value, &text.Text)
	case bytes.HasPrefix(value, []byte("{")):
		err = json.Unmarshal(value, &object)
	default:
		err = fmt.Errorf("it starts with %.20q", value)
	}
	switch {
	case err != nil && origin.inArray:
		return text, fmt.Errorf(`%s is not a JSON object like {%q: "…"}: %w`, origin.Place(), r.textField(), err)
	case err != nil:
		return text, fmt.Errorf(`%s is not a JSON object like {%q: "…"}: %w; mend it, or use --input-format json for one array, `+
			"or --input-format text for plain lines", origin.Place(), r.textField(), err)
	case object == nil:
		return text, nil
	}
	return r.parseObject(origin, object)
}

func (r Reader) parseObject(origin Origin, object map[string]json.RawMessage) (Text, error) {
	text := Text{Origin: origin}
	keys := slices.Sorted(maps.Keys(object))
	at, err := r.findFields(keys)
	if err != nil {
		return text, fmt.Errorf("%s %w", origin.Place(), err)
	}
	if at.text < 0 {
		return text, r.missingField(origin, "field", keys)
	}
	notAString := func(key string) error {
		return fmt.Errorf("%s: %q is %.20s, but must be a string, if only an empty one", origin.Place(), key, object[key])
	}
	var content *string
	err = json.Unmarshal(object[keys[at.text]], &content)
	if err != nil || content == nil {
		return text, notAString(keys[at.text])
	}
	text.Text = *content
	if at.id >= 0 {
		text.ID = object[keys[at.id]]
	}
	if at.pair >= 0 {
		err = json.Unmarshal(object[keys[at.pair]], &text.Pair)
		if err != nil {
			return text, notAString(keys[at.pair])
		}
	}
	return text, nil
}

// arrayParser holds one item at a time.
func (r Reader) arrayParser(in *source) (parser, error) {
	decoder := json.NewDecoder(in)
	opening, _ := decoder.Token()
	if opening != json.Delim('[') {
		return nil, fmt.Errorf("the input is not a JSON array, for it starts with %.20q: use --input-format jsonl for an object "+
			"on each line, or --input-format text for plain lines", in.head)
	}
	origin := Origin{inArray: true}
	return func() (Text, error) {
		origin.Line++
		in.startText()
		if !decoder.More() {
			return Text{}, endOfArray(decoder)
		}
		var item json.RawMessage
		err := decoder.Decode(&item)
		switch {
		case errors.Is(err, errOverLimit):
			return Text{}, in.overLimit(origin)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return Text{}, errUnclosedArray
		case err != nil:
			return Text{}, fmt.Errorf("%s is not JSON: %w; mend it, or the comma before it", origin.Place(), err)
		}
		err = in.encoding.check(origin.Place(), string(item))
		if err != nil {
			return Text{}, err
		}
		return r.parseJSON(origin, item)
	}, nil
}

var errUnclosedArray = errors.New(`the JSON array has no closing "]": the input is cut short, so export it again`)

// endOfArray returns io.EOF if the array is closed and nothing follows it.
func endOfArray(decoder *json.Decoder) error {
	_, err := decoder.Token()
	if errors.Is(err, io.EOF) {
		return errUnclosedArray
	}
	if err != nil {
		return fmt.Errorf(`the JSON array does not end in "]": %w`, err)
	}
	_, err = decoder.Token()
	if !errors.Is(err, io.EOF) {
		return errors.New("more follows the end of the JSON array: put all the texts in one array")
	}
	return io.EOF
}
