package google

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"

	"cloud.google.com/go/auth"
	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// ControlPlane returns the URL of a cluster's Kubernetes API, and a client that sends the provider's
// token there and nowhere else. It takes the DNS endpoint if that is open to users, and otherwise
// the IP endpoint with the cluster's own certificate authority.
func (c *Client) ControlPlane(cluster *container.Cluster) (*url.URL, *http.Client, error) {
	s, err := c.connect()
	if err != nil {
		return nil, nil, err
	}
	cloud := s.http.Transport.(*authorizer)
	host, next := openDNSEndpoint(cluster), cloud.next
	if host == "" {
		if cluster.Endpoint == "" || cluster.MasterAuth == nil || cluster.MasterAuth.ClusterCaCertificate == "" {
			return nil, nil, fmt.Errorf("cluster %s shows neither an open DNS endpoint nor an IP endpoint with a "+
				"certificate. Set allow_external_traffic in its dns_endpoint_config", cluster.Name)
		}
		host = cluster.Endpoint
		pem, err := base64.StdEncoding.DecodeString(cluster.MasterAuth.ClusterCaCertificate)
		if err == nil {
			next, err = transport.Trusting(next, pem)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("reading the certificate of cluster %s: %w", cluster.Name, err)
		}
	}
	endpoint, client := &url.URL{Scheme: "https", Host: host}, *s.http
	client.Transport = &bearer{next: next, tokens: cloud.tokens, endpoint: endpoint}
	return endpoint, &client, nil
}

func openDNSEndpoint(cluster *container.Cluster) string {
	config := cluster.ControlPlaneEndpointsConfig
	if config == nil || config.DnsEndpointConfig == nil || !config.DnsEndpointConfig.AllowExternalTraffic {
		return ""
	}
	return config.DnsEndpointConfig.Endpoint
}

// bearer adds the token to requests for one endpoint, and refuses all others.
type bearer struct {
	next     http.RoundTripper
	tokens   auth.TokenProvider
	endpoint *url.URL
}

func (b *bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := transport.CheckHost(req.URL, b.endpoint); err != nil {
		return nil, err
	}
	token, err := b.tokens.Token(req.Context())
	if err != nil {
		return nil, transport.Unsent(err)
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token.Value)
	return b.next.RoundTrip(req)
}
