package grammar

import (
	"fmt"
	"strings"
	"sync"
)

// The parts of the formats' patterns. Each keeps to the usual forms of its standard.
const (
	dateForm = `(([0-9]{3}[1-9]|[0-9]{2}[1-9]0|[0-9][1-9]00|[1-9]000)-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)` +
		`|([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29)`
	clockForm    = `([01][0-9]|2[0-3]):[0-5][0-9]`
	timeForm     = clockForm + `:[0-5][0-9](\.[0-9]{1,9})?(Z|[+-]` + clockForm + `)`
	digitsForm   = `[0-9]{1,9}`
	hoursForm    = `T(` + digitsForm + `H(` + digitsForm + `M(` + digitsForm + `S)?)?|` + digitsForm + `M(` + digitsForm + `S)?|` + digitsForm + `S)`
	daysForm     = `(` + digitsForm + `Y(` + digitsForm + `M(` + digitsForm + `D)?)?|` + digitsForm + `M(` + digitsForm + `D)?|` + digitsForm + `D)`
	durationForm = `P(` + daysForm + `(` + hoursForm + `)?|` + hoursForm + `|` + digitsForm + `W)`
	octetForm    = `(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])`
	hexForm      = `[0-9a-fA-F]`
	labelForm    = `[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?`
	hostForm     = labelForm + `(\.` + labelForm + `)*`
	wordForm     = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+"
	emailForm    = wordForm + `(\.` + wordForm + `)*@` + labelForm + `(\.` + labelForm + `)+`

	inNameForm    = `([a-zA-Z0-9._~!$&'()*+,;=-]|%` + hexForm + `{2})`
	inPathForm    = `(` + inNameForm + `|[:@])`
	pathForm      = `(/` + inPathForm + `*)*`
	authorityForm = `//((` + inNameForm + `|:)*@)?` + inNameForm + `*(:[0-9]{0,5})?` + pathForm
	endingForm    = `(\?(` + inPathForm + `|[/?])*)?(#(` + inPathForm + `|[/?])*)?`
	uriForm       = `[a-zA-Z][a-zA-Z0-9+.-]*:(` + authorityForm + `|/?(` + inPathForm + `+` + pathForm + `)?)` + endingForm
	relativeForm  = `(` + authorityForm + `|/(` + inPathForm + `+` + pathForm + `)?|(` + inNameForm + `|@)+` + pathForm + `)?` + endingForm
	pointerForm   = `(/([^~/]|~[01])*)*`
	templateForm  = `(` + inPathForm + `|[/?#]|\{[+#./;?&]?\w+\*?(,\w+\*?)*\})*`
)

func ipv6Form() string {
	const group = hexForm + `{1,4}`
	groups := func(least, most int) string {
		if most == 0 {
			return ""
		}
		return fmt.Sprintf(`(%s(:%[1]s){%d,%d}){%d,1}`, group, max(least-1, 0), most-1, min(least, 1))
	}
	forms := []string{groups(8, 8)}
	for before := range 8 {
		forms = append(forms, groups(before, before)+"::"+groups(0, 7-before))
	}
	return strings.Join(forms, "|")
}

// format is compiled when it is first needed.
type format struct {
	automaton func() *automaton
	most      int
}

func newFormat(pattern string) format {
	return format{sync.OnceValue(func() *automaton { return compilePattern(nil, "^("+pattern+")$") }), unbounded}
}

func emailAutomaton() *automaton {
	const shortLocalPart = `^[^@]{1,64}@`
	return product(nil, newFormat(emailForm).automaton(), compilePattern(nil, shortLocalPart), true)
}

var (
	uri, uriReference = newFormat(uriForm), newFormat(uriForm + "|" + relativeForm)
	email             = format{sync.OnceValue(emailAutomaton), 254}
	hostname          = format{newFormat(hostForm).automaton, 253}

	// formats has all that JSON Schema defines but regex. Any other name asks for nothing.
	formats = map[string]format{
		"date": newFormat(dateForm), "time": newFormat(timeForm), "date-time": newFormat(dateForm + "T" + timeForm), "duration": newFormat(durationForm),
		"email": email, "idn-email": email, "hostname": hostname, "idn-hostname": hostname,
		"ipv4": newFormat(octetForm + `(\.` + octetForm + `){3}`), "ipv6": newFormat(ipv6Form()),
		"uuid": newFormat(hexForm + `{8}(-` + hexForm + `{4}){3}-` + hexForm + `{12}`),
		"uri":  uri, "iri": uri, "uri-reference": uriReference, "iri-reference": uriReference, "uri-template": newFormat(templateForm),
		"json-pointer": newFormat(pointerForm), "relative-json-pointer": newFormat(`(0|[1-9][0-9]{0,8})(#|` + pointerForm + `)`),
	}
)
