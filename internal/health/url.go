package health

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/gate"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

const urlTimeout = 10 * time.Second

// CheckURL says what is wrong with a member's health URL, without repeating it.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("it is not a URL that starts with http:// or https:// and a host")
	case u.User != nil:
		return errors.New("it holds a user name or password, which would not be sent: use a URL that needs none")
	}
	return nil
}

// askURL gives reasons in its own words, because Go's errors name the address.
func askURL(ctx context.Context, address string) gate.Status {
	ctx, cancel := context.WithTimeout(ctx, urlTimeout)
	defer cancel()
	status, err := transport.Probe(ctx, address)
	dial, _ := errors.AsType[*net.OpError](err)
	switch {
	case err == nil && status/100 == 2:
		return gate.Status{Reason: gate.Healthy}
	case err == nil:
		// Any other status may come from a wrong path, or from a proxy.
		fails := status == http.StatusInternalServerError || status == http.StatusServiceUnavailable
		return gate.Status{Reason: fmt.Sprintf("its URL answers %d", status), MayServe: !fails}
	case dial != nil && dial.Op == "dial" && errors.Is(err, syscall.ECONNREFUSED):
		return gate.Status{Reason: "its URL refuses connections"}
	}
	return gate.Status{Reason: whyUnanswered(ctx, err), MayServe: true}
}

func whyUnanswered(ctx context.Context, err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case untrusted:
		return "its URL has a certificate that is not trusted; SSL_CERT_FILE adds an authority"
	case unresolved:
		return "the host of its URL cannot be resolved"
	case ctx.Err() != nil:
		return "its URL does not answer in " + urlTimeout.String()
	}
	return "its URL cannot be reached"
}
