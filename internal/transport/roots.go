package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
)

// Trusting returns a transport like that of NewClient, given as like, which trusts only the
// certificates in pem.
func Trusting(like http.RoundTripper, pem []byte) (http.RoundTripper, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, errors.New("it holds no PEM certificate")
	}
	base, err := newBase()
	if err != nil {
		return nil, err
	}
	base.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	trusting := &roundTripper{base: func() (http.RoundTripper, error) { return base, nil }}
	if ours, ok := like.(*roundTripper); ok {
		trusting.agent = ours.agent
	}
	return trusting, nil
}
