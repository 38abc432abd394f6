package transport

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

const blank = "REDACTED"

// Only what is listed here is logged with its value. Bodies never are: they hold tokens,
// client secrets and user data.
var (
	plainHeaders = map[string]bool{
		"Content-Length": true, "Content-Type": true, "Etag": true, "If-Match": true, "Retry-After": true,
		"X-Goog-Api-Version": true,
		"User-Agent":         true, "X-Goog-User-Project": true, "X-Ms-Correlation-Request-Id": true, "X-Ms-Request-Id": true,
	}
	plainParameters = map[string]bool{
		"$expand": true, "alt": true, "api-version": true, "fields": true, "filter": true,
		"maxResults": true, "prettyPrint": true, "requestId": true,
	}
)

func logExchange(req *http.Request, resp *http.Response, err error, took time.Duration) {
	fields := map[string]any{
		"method": req.Method, "url": blankURL(req.URL), "request_headers": blankHeaders(req.Header), "took": took.String(),
	}
	if err != nil {
		fields["error"] = err.Error()
	} else {
		fields["status"], fields["response_headers"] = resp.StatusCode, blankHeaders(resp.Header)
	}
	tflog.Debug(req.Context(), "HTTP request", fields)
}

func blankURL(u *url.URL) string {
	query := u.Query()
	for name := range query {
		if !plainParameters[name] {
			query.Set(name, blank)
		}
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath, RawQuery: query.Encode()}).String()
}

func blankHeaders(header http.Header) map[string]string {
	out := make(map[string]string, len(header))
	for name, values := range header {
		out[name] = blank
		if plainHeaders[name] {
			out[name] = strings.Join(values, ", ")
		}
	}
	return out
}
