package transport

import (
	"context"
	"net/http"
	"sync"
)

var probeBase = sync.OnceValues(newBase)

// Probe returns the status with which a user's own URL answers a GET. It sends no credential,
// follows no redirect, reads no body, and logs nothing, since the URL holds an address.
func Probe(ctx context.Context, url string) (status int, _ error) {
	base, err := probeBase()
	if err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	req.Header.Set("User-Agent", "terraform-provider-inorder")
	req.Close = true // a connection that is kept says nothing of whether new ones are accepted
	resp, err := base.RoundTrip(req)
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}
