package chat

import (
	"github.com/infer/infer/internal/text/chat/authored"
	"github.com/infer/infer/internal/text/chat/jinja"
	"github.com/infer/infer/internal/text/jsontree"
)

// RenderVerbatim gives the template these messages as they are, whatever their roles and form, as sentence-transformers
// does. The variables are objects; of two with the same key, the later one counts.
func (t *Template) RenderVerbatim(messages *jsontree.Node, variables ...*jsontree.Node) (string, error) {
	var fields []jinja.Field
	set := func(name string, value *jsontree.Node) {
		fields = append(fields, field(name, jinja.JSON(value, authored.Template)))
	}
	set("tools", &jsontree.Node{})
	set("documents", &jsontree.Node{})
	for _, object := range variables {
		for i, name := range object.Keys {
			set(name, object.Items[i])
		}
	}
	set("messages", messages)
	text, err := t.run(fields)
	return text.String(), err
}
