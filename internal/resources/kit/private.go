package kit

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// Private is an instance's private state. Terraform drops it when the provider is killed, and does
// not pass a plan's on to the plan that it makes during apply. The zero Private holds nothing.
type Private struct {
	store    privateStore
	readOnly bool
}

// privateStore is the framework's private state, whose own type is internal. Its methods fail only
// for a reserved key or for text that is not JSON.
type privateStore interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// Note is the key of a T in private state. T must be plain data that JSON can hold.
type Note[T any] string

// Get reports false when the note is missing, which every caller must cope with.
func (n Note[T]) Get(p Private) (value T, ok bool) {
	if p.store == nil {
		return value, false
	}
	encoded, _ := p.store.GetKey(context.Background(), string(n))
	err := json.Unmarshal(encoded, &value)
	return value, err == nil
}

// Set stores the note.
func (n Note[T]) Set(p Private, value T) {
	encoded, _ := json.Marshal(value)
	p.write(string(n), encoded)
}

// Clear removes the note.
func (n Note[T]) Clear(p Private) { p.write(string(n), nil) }

func (p Private) write(key string, encoded []byte) {
	if p.store != nil && !p.readOnly {
		p.store.SetKey(context.Background(), key, encoded)
	}
}
