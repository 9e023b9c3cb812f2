package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

// The Jinja library has no limits and no hooks, and a template is a program from the internet. So a template is first
// rewritten to call the functions of a budget wherever it loops, recurses, prints or builds a value. The same pass
// settles what the library reads differently from Jinja: white space, string escapes and variables set in loops.

type rewriter struct {
	out     []string
	line    int
	strings []jinja.Value // texts and string literals, which the new source knows by index
	blocks  []block
}

// block is a statement whose end has not come yet.
type block struct {
	keyword string
	names   []string // a macro's own, or those that belong to one turn of a loop
	at      int      // where in out it opens
}

func rewrite(source string) (string, []jinja.Value, error) {
	l := lexer{rest: source, line: 1, atLineStart: true}
	r := rewriter{line: 1}
	for {
		t, err := l.next()
		if err == nil {
			err = r.add(t)
		}
		if err != nil {
			return "", nil, fmt.Errorf("line %d: %w", t.line, err)
		}
		if t.kind == 0 {
			return strings.Join(r.out, ""), r.strings, nil
		}
	}
}

// Each new tag trims the white space after it, so the line breaks that keep the library's line numbers true are free.
func outputTag(code string) string    { return "{{ " + code + " -}} " }
func statementTag(code string) string { return "{% " + code + " -%} " }

func (r *rewriter) emit(source string) { r.out = append(r.out, source) }

func (r *rewriter) constant(s string) string {
	r.strings = append(r.strings, jinja.NewString(s))
	return fmt.Sprintf("__strings[%d]", len(r.strings)-1)
}

func (r *rewriter) add(t tag) error {
	r.emit(outputTag("__print("+r.constant(t.textBefore)+")") + strings.Repeat("\n", t.line-r.line))
	r.line = t.line
	switch {
	case t.kind == 0 && len(r.blocks) > 0:
		return fmt.Errorf("%q is not closed", r.blocks[len(r.blocks)-1].keyword)
	case t.kind == 0 || t.kind == '#':
		return nil
	case len(t.tokens) == 0:
		return errors.New("a tag is empty")
	case t.kind == '{':
		r.emit(outputTag("__print((" + r.expression(t.tokens) + "))"))
		return nil
	case len(r.blocks) > maxDepth:
		return fmt.Errorf("blocks are over the limit of %d deep", maxDepth)
	}
	return r.statement(t.tokens[0], t.tokens[1:])
}

func (r *rewriter) statement(keyword string, tokens []string) error {
	switch keyword {
	case "if", "generation":
		r.open(keyword, nil)
		r.emit(statementTag(keyword + " " + r.expression(tokens)))
	case "elif", "else", "break", "continue":
		r.emit(statementTag(keyword + " " + r.expression(tokens)))
	case "for":
		return r.loop(tokens)
	case "set":
		return r.set(tokens)
	case "macro":
		if len(tokens) < 3 || !isName(tokens[0]) || tokens[1] != "(" {
			return errors.New("a macro lacks its name or parameters")
		}
		r.open(keyword, tokens[:1])
		r.emit(statementTag("macro " + tokens[0] + "(" + r.expression(tokens[2:len(tokens)-1]) + ")"))
	case "endif", "endfor", "endset", "endmacro", "endgeneration":
		return r.close(keyword)
	default:
		return fmt.Errorf("the statement %.40q is not supported", keyword)
	}
	return nil
}

func (r *rewriter) open(keyword string, names []string) {
	r.blocks = append(r.blocks, block{keyword, slices.Clone(names), len(r.out)})
}

func (r *rewriter) close(keyword string) error {
	last := len(r.blocks) - 1
	if last < 0 || keyword != "end"+r.blocks[last].keyword {
		return fmt.Errorf("%q closes nothing", keyword)
	}
	r.emit(statementTag(keyword))
	if b := r.blocks[last]; b.keyword == "macro" {
		r.emit(statementTag(fmt.Sprintf("set %[1]s = __macro(%[1]s)", b.names[0])))
	}
	r.blocks = r.blocks[:last]
	return nil
}

func (r *rewriter) loop(tokens []string) error {
	in := slices.Index(tokens, "in")
	if in < 0 {
		return errors.New(`a loop lacks "in"`)
	}
	names := slices.DeleteFunc(slices.Clone(tokens[:in]), func(token string) bool { return !isName(token) })
	hasCondition := slices.Contains(tokens, "if") && !slices.Contains(tokens, "else")
	if len(names) > 1 && hasCondition { // the library tests it before it sets the names
		r.emit(outputTag("none|__refuse(" + r.constant("a condition on a loop with two names") + ")"))
	}
	r.open("for", names)
	header := "for " + strings.Join(names, ", ") + " in " + r.expression(tokens[in+1:])
	r.emit(statementTag(header) + outputTag("__turn()"))
	return nil
}

func (r *rewriter) set(tokens []string) error {
	switch {
	case len(tokens) == 1 && isName(tokens[0]):
		r.resetEachTurn(tokens[0])
		r.open("set", nil)
		r.emit(statementTag("set " + tokens[0]))
	case len(tokens) > 2 && isName(tokens[0]) && tokens[1] == "=":
		r.resetEachTurn(tokens[0])
		r.emit(statementTag("set " + tokens[0] + " = " + r.expression(tokens[2:])))
	case len(tokens) > 4 && isName(tokens[0]) && tokens[1] == "." && isName(tokens[2]) && tokens[3] == "=":
		r.emit(statementTag("set " + tokens[0] + "." + tokens[2] + " = " + r.expression(tokens[4:])))
		r.emit(statementTag("set __unused = " + tokens[0] + charged)) // it may now contain itself
	default:
		return errors.New("setting anything but one name or attribute is not supported")
	}
	return nil
}

// resetEachTurn makes a variable that is set in a loop start each turn with its value from outside, as it does in Jinja.
func (r *rewriter) resetEachTurn(name string) {
	for i, b := range slices.Backward(r.blocks) {
		if b.keyword == "macro" || b.keyword == "for" && slices.Contains(b.names, name) {
			return
		}
		if b.keyword == "for" {
			saved := fmt.Sprintf("__outside%d_%s", i, name)
			r.out[b.at] = statementTag("set "+saved+" = "+name) + r.out[b.at] + statementTag("set "+name+" = "+saved)
			r.blocks[i].names = append(r.blocks[i].names, name)
			return
		}
	}
}
