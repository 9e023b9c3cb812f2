package grammar

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/infer/infer/internal/text/jsontree"
)

// MaxSchemaBytes limits a schema's text.
const MaxSchemaBytes = 1 << 20

// parseSchema takes off what APIs put around a schema, and says whether that was a tool's definition.
func parseSchema(text []byte) (root schema, isOfTool bool, err error) {
	if len(text) > MaxSchemaBytes {
		return nil, false, fmt.Errorf("it is over the limit of %d MiB", MaxSchemaBytes>>20)
	}
	root, err = jsontree.Parse(bytes.TrimPrefix(text, []byte("\ufeff")))
	if err != nil {
		return nil, false, fmt.Errorf("it is not valid JSON: %w", err)
	}
	for key := wrappedKey(root); key != ""; key = wrappedKey(root) {
		root, isOfTool = root.Get(key), isOfTool || slices.Contains(toolKeys, key)
	}
	if len(root.Keys) == 1 && hasType(root, "json_object") {
		root = jsontree.Member("type", jsontree.Text("object"))
	}
	return root, isOfTool, nil
}

var (
	toolKeys    = []string{"function", "parameters", "inputSchema", "input_schema"}
	wrapperKeys = append([]string{"schema", "json_schema", "response_format"}, toolKeys...)
)

func hasType(s schema, names ...string) bool {
	return s.Get("type") != nil && slices.Contains(names, s.Get("type").Text)
}

// wrappedKey is "" for anything but a wrapper, which has no keyword of a schema, and either a name or little else.
func wrappedKey(s schema) (wrapped string) {
	isNamed := s.Get("name") != nil && s.Get("name").Kind == jsontree.String
	for i, key := range s.Keys {
		switch {
		case key == "type" && hasType(s, "json_schema", "json_object", "function", "custom"):
		case wrapped == "" && slices.Contains(wrapperKeys, key) && isSchema(s.Items[i]):
			wrapped = key
		case isKeyword(key), !isNamed && s.Items[i].Kind > jsontree.String:
			return ""
		}
	}
	return wrapped
}

func isKeyword(key string) bool {
	return ownKeywords[key] || applicators[key] || slices.Contains(unenforced, key)
}

var (
	textAnnotations  = setOf(`$schema $id id $anchor $comment title description contentEncoding contentMediaType`)
	otherAnnotations = setOf(`default examples deprecated readOnly writeOnly`)
)

// checkIsSchema refuses what the standard would take to allow any JSON, though it was plainly written to ask for
// something: an example of an answer, properties without the keyword, or definitions alone.
func checkIsSchema(root schema) error {
	if slices.ContainsFunc(root.Keys, isKeyword) {
		return nil
	}
	for i, key := range root.Keys {
		switch {
		case textAnnotations[key] && root.Items[i].Kind == jsontree.String, otherAnnotations[key], strings.HasPrefix(key, "x-"):
		case key == "$defs" || key == "definitions":
			return fmt.Errorf(`it has %s but uses none, so it would allow any JSON: add a "$ref" to the one that you want`, key)
		default:
			return fmt.Errorf(`%.40q is no keyword of a JSON schema, and it has no other, so it would allow any JSON: `+
				`describe an object as {"type": "object", "properties": {...}, "required": [...]}`, key)
		}
	}
	return nil
}
