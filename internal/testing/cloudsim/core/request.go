package core

import (
	"fmt"
	"net/http"
	"net/url"
)

// Actor is who made a request or a change.
type Actor string

// The actors. Over HTTP they are told apart by user agent.
const (
	Inorder  Actor = "inorder"
	Peer     Actor = "peer"     // azurerm, google or any other client
	Rival    Actor = "rival"    // a test, acting as another team or tool
	Platform Actor = "platform" // the cloud itself
)

// Request is a call to one of the clouds.
type Request struct {
	Actor  Actor
	Method string
	Path   string // unescaped
	Query  url.Values
	Header http.Header
	Body   Doc
	// Instant ends the request's operations before it returns, which is how tests set the scene.
	Instant bool
}

// Reply is a cloud's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   Doc
	// Array stands in for Body in the few replies that are no object.
	Array []Doc
}

// OK is a 200 with a body.
func OK(body Doc) Reply { return Reply{Status: http.StatusOK, Body: body} }

// Refused reports whether the reply is an error.
func (r Reply) Refused() bool { return r.Status >= http.StatusBadRequest }

// Must panics if the request was refused: a test that cannot set its scene is broken.
func (r Reply) Must() Doc {
	if r.Refused() {
		panic(fmt.Sprintf("the simulator refused a test's own request: %d %s", r.Status, r.Body.JSON()))
	}
	return r.Body
}

// RivalRequest is a test's own request. target is a path and may have a query.
func RivalRequest(method, target string, body Doc, instant bool) *Request {
	address, err := url.Parse(target)
	if err != nil {
		panic(err)
	}
	// Through JSON, so that a handler sees the same types as over HTTP.
	decoded, err := Parse([]byte(body.Clone().JSON()))
	if err != nil || decoded == nil {
		decoded = Doc{}
	}
	return &Request{
		Actor:   Rival,
		Method:  method,
		Path:    address.Path,
		Query:   address.Query(),
		Header:  http.Header{},
		Body:    decoded,
		Instant: instant,
	}
}
