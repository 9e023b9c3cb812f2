package grammar

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/infer/infer/internal/text/jsontree"
)

func (c *Compiler) resolve(reference string) schema {
	base, fragment, _ := strings.Cut(reference, "#")
	pointer, err := url.PathUnescape(fragment)
	target := c.root
	switch {
	case err != nil || reference == "":
		target = nil
	case pointer != "" && pointer[0] != '/':
		target, pointer = c.named("#"+pointer), ""
	case base != "":
		target = c.named(base)
	}
	for _, part := range strings.Split(pointer, "/")[1:] {
		index, err := strconv.Atoi(part)
		if target != nil && target.Kind == jsontree.Array && err == nil && index >= 0 && index < len(target.Items) {
			target = target.Items[index]
		} else {
			target = target.Get(pointerEscapes.Replace(part))
		}
	}
	if target == nil {
		refuse("the $ref %.80q leads to nothing in the schema, and no other document is read", reference)
	}
	return target
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (c *Compiler) named(name string) schema {
	if c.names == nil {
		c.names = map[string]schema{}
		c.collectNames(c.root)
	}
	return c.names[name]
}

func (c *Compiler) collectNames(s schema) {
	for _, item := range s.Items {
		c.collectNames(item)
	}
	for _, keyword := range []string{"id", "$id", "$anchor"} {
		name := s.Get(keyword)
		if name != nil && name.Kind == jsontree.String && keyword == "$anchor" {
			c.names["#"+name.Text] = s
		} else if name != nil && name.Kind == jsontree.String {
			c.names[strings.TrimSuffix(name.Text, "#")] = s
		}
	}
}
