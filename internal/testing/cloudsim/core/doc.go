// Package core is what the simulator's two clouds share: documents, their history, and the clock
// of long-running operations.
package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Doc is a JSON object. It keeps fields that the simulator knows nothing of, as a cloud that is
// newer than its client would. Paths are keys joined by dots. Reading what is missing gives a zero
// value, and what Obj and List return is part of the Doc, not a copy.
type Doc map[string]any

// Parse decodes a JSON object. No text at all is an empty one.
func Parse(text []byte) (Doc, error) {
	doc := Doc{}
	if len(bytes.TrimSpace(text)) == 0 {
		return doc, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&doc)
	return doc, err
}

// JSON encodes the Doc with sorted keys, so equal Docs give equal text.
func (d Doc) JSON() string {
	text, err := json.Marshal(d)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Get returns the value at path, or nil.
func (d Doc) Get(path string) any {
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		return d.Obj(key).Get(rest)
	}
	return d[key]
}

// Has reports whether path holds anything but null.
func (d Doc) Has(path string) bool { return d.Get(path) != nil }

// Str returns the string at path.
func (d Doc) Str(path string) string { s, _ := d.Get(path).(string); return s }

// Bool returns the boolean at path.
func (d Doc) Bool(path string) bool { b, _ := d.Get(path).(bool); return b }

// Int returns the whole number at path, which Google may write as a string.
func (d Doc) Int(path string) int { n, _ := strconv.Atoi(fmt.Sprint(d.Get(path))); return n }

// Obj returns the object at path, or nil.
func (d Doc) Obj(path string) Doc {
	switch value := d.Get(path).(type) {
	case Doc:
		return value
	case map[string]any:
		return value
	}
	return nil
}

// List returns the objects in the array at path.
func (d Doc) List(path string) []Doc {
	var docs []Doc
	for _, item := range items(d.Get(path)) {
		if doc := (Doc{"item": item}).Obj("item"); doc != nil {
			docs = append(docs, doc)
		}
	}
	return docs
}

// Strings returns the strings in the array at path.
func (d Doc) Strings(path string) []string {
	var texts []string
	for _, item := range items(d.Get(path)) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Set puts value at path, adding the objects on the way. Arrays are []Doc, []string or []any.
func (d Doc) Set(path string, value any) {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		d[key] = value
		return
	}
	if d.Obj(key) == nil {
		d[key] = Doc{}
	}
	d.Obj(key).Set(rest, value)
}

// Delete removes the value at path.
func (d Doc) Delete(path string) {
	if key, rest, nested := strings.Cut(path, "."); nested {
		d.Obj(key).Delete(rest)
	} else {
		delete(d, key)
	}
}

// Clone returns a deep copy in which objects are Doc and arrays are []any, never null.
func (d Doc) Clone() Doc {
	if d == nil {
		return nil
	}
	copied := make(Doc, len(d))
	for key, value := range d {
		copied[key] = clone(value)
	}
	return copied
}

func clone(value any) any {
	switch value := value.(type) {
	case Doc:
		return value.Clone()
	case map[string]any:
		return Doc(value).Clone()
	case []any, []Doc, []string:
		copied := []any{}
		for _, item := range items(value) {
			copied = append(copied, clone(item))
		}
		return copied
	}
	return value
}

// Walk calls visit for the Doc and for every object within it.
func (d Doc) Walk(visit func(Doc)) {
	visit(d)
	for _, value := range d {
		holder := Doc{"value": value}
		if inner := holder.Obj("value"); inner != nil {
			inner.Walk(visit)
		}
		for _, inner := range holder.List("value") {
			inner.Walk(visit)
		}
	}
}

func items(value any) []any {
	switch value := value.(type) {
	case []any:
		return value
	case []Doc:
		return boxed(value)
	case []string:
		return boxed(value)
	}
	return nil
}

func boxed[T any](values []T) []any {
	out := make([]any, len(values))
	for i, value := range values {
		out[i] = value
	}
	return out
}
