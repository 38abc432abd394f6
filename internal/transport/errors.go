package transport

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/await"
)

// ErrSettingsUnknown is what a client answers while its provider block depends on values that
// only the apply will give.
var ErrSettingsUnknown = errors.New("the provider's settings are not known until apply")

type unsentError struct{ error }

func (e *unsentError) Unwrap() error { return e.error }

// Unsent marks an error that stopped a request from being sent, such as a failed sign-in.
func Unsent(err error) error { return &unsentError{err} }

// Classify marks the error of a request that got no whole reply. It is a Fault, since the server
// may have acted, unless it is Unsent or a read that something else answered.
func Classify(err error) error {
	if unsent, ok := errors.AsType[*unsentError](err); ok {
		return unsent.error
	}
	if foreign, ok := errors.AsType[*ForeignReplyError](err); ok {
		if foreign.passing {
			return await.Fault(foreign, 0)
		}
		return foreign
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The query of a poll URL is signed.
		address, _, _ := strings.Cut(failed.URL, "?")
		err = fmt.Errorf("%s %s: %w", strings.ToUpper(failed.Op), address, failed.Err)
	}
	return await.Fault(err, 0)
}

// unconnected marks a failure to connect. With a host that has answered before it is an outage,
// whatever its form. With any other, only the network's own trouble is: an unknown name, an
// untrusted certificate or a proxy's refusal comes from a wrong setting.
func unconnected(host string, answered bool, err error) error {
	_, trouble := errors.AsType[net.Error](err)
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		trouble = false
	}
	err = fmt.Errorf("connecting to %s: %w", host, err)
	if answered || trouble || errors.Is(err, io.EOF) || await.IsTransient(err) {
		err = await.Down(err, await.RetryAfter(err))
	}
	return Unsent(err)
}

// ClassifyStatus marks err by the statuses that mean the same in both clouds.
func ClassifyStatus(err error, status int, header http.Header) error {
	switch status {
	case http.StatusTooManyRequests, http.StatusPreconditionFailed:
		return await.Busy(err, RetryAfter(header))
	case http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return await.Fault(err, RetryAfter(header))
	}
	return err
}

// RetryAfter reads the header of that name, in seconds or as a date. It is zero when absent.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// CheckHost refuses a URL that is not on one of the endpoints, before a token is added to it.
func CheckHost(target *url.URL, endpoints ...*url.URL) error {
	for _, endpoint := range endpoints {
		if origin(target) == origin(endpoint) {
			return nil
		}
	}
	return Unsent(fmt.Errorf("refusing to send a token to %s://%s, which is not the configured endpoint",
		target.Scheme, target.Host))
}

func origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host
}
