package azure

import (
	"context"
	"net/http"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

// Constructor makes one of the SDK's clients, as armnetwork.NewInterfacesClient does. The SDK's
// ClientFactory would link every client into the provider.
type Constructor[C any] func(subscription string, _ azcore.TokenCredential, _ *arm.ClientOptions) (*C, error)

// Read makes an SDK call about id that changes nothing, waiting out throttling and passing faults.
func Read[C, T any](
	ctx context.Context, c *Client, id cloudid.Azure, newClient Constructor[C], call func(*C) (T, error),
) (T, error) {
	var result T
	err := await.Read(ctx, "Azure to answer for "+id.Label(), func() (err error) {
		result, _, err = sendSDK(ctx, c, id.Subscription(), newClient, call)
		return err
	})
	return result, err
}

// Send makes an SDK call about id exactly once. After a Busy error nothing has changed; after a
// Fault, it may have.
func Send[C, T any](
	ctx context.Context, c *Client, id cloudid.Azure, newClient Constructor[C], call func(*C) (T, error),
) (T, error) {
	result, _, err := sendSDK(ctx, c, id.Subscription(), newClient, call)
	return result, err
}

// Begin is Send for one of the SDK's Begin methods.
func Begin[C, T any](
	ctx context.Context, c *Client, id cloudid.Azure, newClient Constructor[C], call func(*C) (*runtime.Poller[T], error),
) (*Operation[T], error) {
	poller, accepted, err := sendSDK(ctx, c, id.Subscription(), newClient, call)
	if err != nil {
		return nil, err
	}
	return &Operation[T]{id: id, poller: poller, accepted: accepted}, nil
}

// sendSDK also returns the response to the call's first request.
func sendSDK[C, T any](
	ctx context.Context, c *Client, subscription string, newClient Constructor[C], call func(*C) (T, error),
) (T, *http.Response, error) {
	var none T
	s, err := c.connect(ctx)
	if err != nil {
		return none, nil, err
	}
	route := &viaSession{pipeline: s.pipeline}
	client, err := newClient(subscription, nil, &arm.ClientOptions{
		DisableRPRegistration: true,
		ClientOptions: azcore.ClientOptions{
			Cloud: s.cloud, Telemetry: policy.TelemetryOptions{Disabled: true}, PerCallPolicies: []policy.Policy{route},
		},
	})
	if err != nil {
		return none, nil, err
	}
	result, err := call(client)
	if err != nil {
		return none, nil, classify(err)
	}
	return result, route.first, nil
}

// viaSession hands an SDK client's requests to the session's pipeline, so that the client's own
// retries, sign-in and transport never run. All clients then share one token and the same guards.
type viaSession struct {
	pipeline runtime.Pipeline
	once     sync.Once
	first    *http.Response
}

func (v *viaSession) Do(req *policy.Request) (*http.Response, error) {
	resp, err := v.pipeline.Do(req)
	v.once.Do(func() { v.first = resp })
	return resp, err
}

// Value is what one of the SDK's pointers points to, or the zero value for nil.
func Value[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
