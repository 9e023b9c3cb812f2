package tokenizer

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// parseJSON reads the vocabulary and merges itself, and leaves the rest to encoding/json. They are nearly all of the
// file, and encoding/json would take several times as long over them, before the first token can be generated.
func parseJSON(content string) (*spec, error) {
	var s spec
	c := &cursor{s: content}
	settings := c.otherMembers(map[string]func(){"model": func() { c.model(&s.model) }})
	c.end()
	c.fail(json.Unmarshal(settings, &s))
	return &s, c.err
}

func (c *cursor) model(m *modelSpec) {
	settings := c.otherMembers(map[string]func(){
		"vocab":  func() { c.vocabulary(m) },
		"merges": func() { c.merges(m) },
	})
	c.fail(json.Unmarshal(settings, m))
}

// vocabulary reads {"token": id} or, for Unigram, [["token", score]].
func (c *cursor) vocabulary(m *modelSpec) {
	if c.peek() == '{' {
		c.members(func(token string) {
			id, err := strconv.Atoi(c.number())
			if err != nil {
				c.expected("an id")
			}
			c.fail(m.vocabulary.place(token, id))
		})
		return
	}
	c.list('[', ']', func() {
		c.skip('[')
		c.fail(m.vocabulary.place(c.text(), len(m.scores)))
		c.skip(',')
		score, err := strconv.ParseFloat(c.number(), 64)
		if err != nil {
			c.expected("a score")
		}
		m.scores = append(m.scores, score)
		c.skip(']')
	})
}

// merges reads ["left right"] or [["left", "right"]].
func (c *cursor) merges(m *modelSpec) {
	m.merges = make([][2]string, 0, len(m.vocabulary.tokens))
	c.list('[', ']', func() {
		if c.peek() == '[' {
			c.skip('[')
			left := c.text()
			c.skip(',')
			m.merges = append(m.merges, [2]string{left, c.text()})
			c.skip(']')
			return
		}
		line := c.text()
		if !strings.HasPrefix(line, "#version") {
			left, right, _ := strings.Cut(line, " ")
			m.merges = append(m.merges, [2]string{left, right})
		}
	})
}

// cursor walks through JSON. After an error it stands at the end, so that every loop stops.
type cursor struct {
	s   string
	at  int
	err error
}

func (c *cursor) fail(err error) {
	if err != nil && c.err == nil {
		c.err, c.at = err, len(c.s)
	}
}

func (c *cursor) expected(what string) {
	if c.at == len(c.s) {
		c.fail(fmt.Errorf("the JSON is cut short, before %s", what))
	}
	c.fail(fmt.Errorf("the JSON lacks %s at byte %d", what, c.at))
}

// peek skips white space and returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	for at, s := c.at, c.s; at < len(s); at++ {
		if b := s[at]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			c.at = at
			return b
		}
	}
	c.at = len(c.s)
	return 0
}

func (c *cursor) end() {
	c.peek()
	if c.at < len(c.s) {
		c.expected("the end of the file")
	}
}

func (c *cursor) skip(b byte) {
	if c.peek() != b {
		c.expected(strconv.QuoteRune(rune(b)))
		return
	}
	c.at++
}

func (c *cursor) list(opening, closing byte, element func()) {
	c.skip(opening)
	for more := c.peek() != closing; more; {
		element()
		more = c.peek() == ','
		if more {
			c.at++
		}
	}
	c.skip(closing)
}

func (c *cursor) members(value func(key string)) {
	c.list('{', '}', func() {
		key := c.text()
		c.skip(':')
		value(key)
	})
}

// otherMembers reads an object, and returns as JSON the members that have no reader of their own.
func (c *cursor) otherMembers(readers map[string]func()) []byte {
	others := map[string]json.RawMessage{}
	c.members(func(key string) {
		if read, ok := readers[key]; ok {
			read()
			return
		}
		others[key] = c.value(key)
	})
	object, err := json.Marshal(others)
	c.fail(err)
	return object
}

// value returns a member's JSON, unread.
func (c *cursor) value(key string) json.RawMessage {
	var value json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(c.s[c.at:]))
	err := decoder.Decode(&value)
	c.at += int(decoder.InputOffset())
	if err != nil {
		c.fail(fmt.Errorf("the JSON of %q is broken (%w)", key, err))
	}
	return value
}

func (c *cursor) text() string {
	c.skip('"')
	start, escaped := c.at, false
	for at, s := start, c.s; at < len(s); at++ {
		switch s[at] {
		case '\\':
			escaped = true
			at++
		case '"':
			c.at = at + 1
			if escaped {
				return c.unescape(s[start-1 : at+1])
			}
			return s[start:at]
		}
	}
	c.at = len(c.s)
	c.expected("the end of a string")
	return ""
}

func (c *cursor) unescape(quoted string) (s string) {
	c.fail(json.Unmarshal([]byte(quoted), &s))
	return s
}

func (c *cursor) number() string {
	c.peek()
	start := c.at
	for ; c.at < len(c.s); c.at++ {
		if b := c.s[c.at]; (b < '0' || b > '9') && b != '-' && b != '.' && b != 'e' && b != 'E' && b != '+' {
			break
		}
	}
	return c.s[start:c.at]
}
