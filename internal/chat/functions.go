package chat

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
)

// The library's own versions of these can build a value of any size, or differ from Python's.
var (
	ownFilters = map[string]function{
		"first": itemAt(0), "last": itemAt(-1), "list": toList, "join": joinFilter, "tojson": toJSON,
		"indent": indent, "replace": replace, "trim": strip(true, true),
		"string": convert(func(s string) string { return s }), "lower": convert(strings.ToLower), "upper": convert(strings.ToUpper),
	}
	ownMethods = map[string]function{
		"strip": strip(true, true), "lstrip": strip(true, false), "rstrip": strip(false, true),
		"startswith": hasAffix(strings.HasPrefix), "endswith": hasAffix(strings.HasSuffix),
		"find": find(strings.Index), "rfind": find(strings.LastIndex),
		"join": joinMethod, "replace": replace, "split": split,
	}
	ownTests = map[string]function{"iterable": isSequence, "sequence": isSequence}
)

func (b *budget) numbers(c call) (jinja.Value, error) {
	start, stop, step := 0.0, number(c.at(0)), 1.0
	if len(c.positional) > 1 {
		start, stop = stop, number(c.at(1))
	}
	if len(c.positional) > 2 {
		step = number(c.at(2))
	}
	count := max(math.Ceil((stop-start)/step), 0)
	if step == 0 || math.IsNaN(count) || count > maxRange {
		return jinja.Undefined(), fmt.Errorf("a range is over the limit of %d numbers", maxRange)
	}
	list := make([]jinja.Value, int(count))
	for i := range list {
		list[i] = jinja.NewInt(int64(start) + int64(i)*int64(step))
	}
	return jinja.NewList(list), b.spend(len(list))
}

var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'B': "January", 'b': "Jan", 'd': "02", 'A': "Monday", 'a': "Mon", 'j': "002",
	'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", '%': "%",
}

// strftimeNow formats each directive alone: in one Go layout, digits and words of the plain text would change too.
func strftimeNow(c call) (jinja.Value, error) {
	now := time.Now()
	var out strings.Builder
	for format := text(c.at(0)); format != ""; {
		plain, directive, _ := strings.Cut(format, "%")
		out.WriteString(plain)
		directive, unpadded := strings.CutPrefix(directive, "-")
		if directive == "" {
			break
		}
		layout, ok := timeLayouts[directive[0]]
		if !ok {
			return jinja.Undefined(), fmt.Errorf("strftime_now does not support %%%.1s", directive)
		}
		field := now.Format(layout)
		for unpadded && len(field) > 1 && field[0] == '0' {
			field = field[1:]
		}
		out.WriteString(field)
		format = directive[1:]
	}
	return jinja.NewString(out.String()), nil
}
