package jinja

import (
	"cmp"
	"math"
	"strings"
	"time"
)

// call is the arguments of a function, a filter or a test. One that is never asked for is an error.
type call struct {
	*run
	positional []value
	named      dict

	usedPositions int
	usedNames     map[string]bool
}

// optional is nil if the argument is not given. With a negative position it can only be named.
func (c *call) optional(position int, name string) value {
	if position >= 0 && position < len(c.positional) {
		c.usedPositions = max(c.usedPositions, position+1)
		return c.positional[position]
	}
	v := c.named.get(literal(name))
	if v != nil && c.usedNames == nil {
		c.usedNames = map[string]bool{}
	}
	if v != nil {
		c.usedNames[name] = true
	}
	return v
}

func (c *call) or(position int, name string, fallback value) value {
	return cmp.Or(c.optional(position, name), fallback)
}

func (c *call) flag(position int, name string) bool { return isTrue(c.or(position, name, none{})) }

func (c *call) required(position int, name string) value {
	v := c.optional(position, name)
	if v == nil {
		fail("the argument for %s is missing", name)
	}
	return v
}

// rest takes all the arguments from a position on, for another call.
func (c *call) rest(position int) call {
	taken := call{run: c.run, positional: c.positional[min(position, len(c.positional)):], named: c.named}
	c.positional, c.named = nil, dict{}
	return taken
}

func (c *call) finish() {
	if c.usedPositions < len(c.positional) || len(c.usedNames) < len(c.named.keys) {
		fail("a call has an argument that is unknown or not supported")
	}
}

func (c *call) apply(called value) value {
	missing, isUndefined := called.(undefined)
	if isUndefined {
		fail("%.60q is undefined", string(missing))
	}
	f, isFunction := called.(*function)
	if !isFunction {
		fail("%s cannot be called", called.typeName())
	}
	result := f.body(c)
	c.finish()
	return result
}

var globals = map[string]func(*call) value{
	"range": numbers, "strftime_now": strftimeNow,
	"dict":      func(c *call) value { return new(asDict(c)) },
	"namespace": func(c *call) value { return &namespace{asDict(c)} },
	"raise_exception": func(c *call) value {
		fail("%s", c.text(c.required(0, "message")))
		return nil
	},
}

func asDict(c *call) (d dict) {
	first, isDict := c.or(0, "", &dict{}).(*dict)
	if !isDict {
		unsupported("making a dict of pairs")
	}
	for _, from := range []dict{*first, c.rest(1).named} {
		c.reserveItems(len(from.keys))
		for _, key := range from.keys {
			d.set(key, from.get(key))
		}
	}
	return d
}

func numbers(c *call) value {
	start, stop, step := 0, mustBeInteger(c.required(0, "stop")), mustBeInteger(c.or(2, "", integer(1)))
	if len(c.positional) > 1 {
		start, stop = stop, mustBeInteger(c.required(1, "stop"))
	}
	count := max(math.Ceil((float64(stop)-float64(start))/float64(step)), 0)
	if step == 0 || count > maxRange {
		fail("a range is over the limit of %d numbers", maxRange)
	}
	c.reserveItems(int(count))
	items := make([]value, int(count))
	for i := range items {
		items[i] = integer(start + i*step)
	}
	return &list{items, view}
}

var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'B': "January", 'b': "Jan", 'd': "02", 'A': "Monday", 'a': "Mon", 'j': "002",
	'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", '%': "%",
}

func strftimeNow(c *call) value {
	now, format := time.Now(), mustBeText(c.required(0, "format"))
	c.reserveItems(format.Len())
	return str{format.Convert(func(part string) string { return strftime(now, part) })}
}

// strftime formats each directive alone: in one Go layout, digits and words of the plain text would change too.
func strftime(now time.Time, format string) string {
	var out strings.Builder
	for format != "" {
		text, directive, _ := strings.Cut(format, "%")
		out.WriteString(text)
		directive, unpadded := strings.CutPrefix(directive, "-")
		if directive == "" {
			break
		}
		layout, known := timeLayouts[directive[0]]
		if !known {
			fail("strftime_now does not support %%%.1s", directive)
		}
		field := now.Format(layout)
		for unpadded && len(field) > 1 && field[0] == '0' {
			field = field[1:]
		}
		out.WriteString(field)
		format = directive[1:]
	}
	return out.String()
}
