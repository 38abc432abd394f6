package google

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/impersonate"
	"cloud.google.com/go/auth/httptransport"

	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// Settings say how to reach Google Cloud and sign in. They mean what the google provider's do.
type Settings struct {
	AccessToken, Credentials           string
	ImpersonateServiceAccount          string
	ImpersonateDelegates               []string
	UserProjectOverride                bool
	BillingProject                     string
	ContainerEndpoint, ComputeEndpoint string
}

var scopes = []string{
	"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email",
}

// noLog replaces the SDK's own log, which GOOGLE_SDK_GO_LOGGING_LEVEL fills with tokens.
var noLog = slog.New(slog.DiscardHandler)

// newTokens takes the first method that is set, in the google provider's order.
func newTokens(client *http.Client, s Settings) (auth.TokenProvider, error) {
	client = transport.SignInClient(client)
	options := &credentials.DetectOptions{Scopes: scopes, Client: client, Logger: noLog}
	var tried string
	var source *auth.Credentials
	var err error
	switch {
	case s.AccessToken != "":
		tried = "access_token"
		source = auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: staticToken(s.AccessToken)})
	case s.Credentials != "":
		tried = "access_token: not set\n- credentials"
		source, err = givenCredentials(s.Credentials, options)
	default:
		tried = "access_token: not set\n- credentials: not set\n- application default credentials"
		source, err = credentials.DetectDefault(options)
		// The variable often holds the key itself, by mistake.
		if failed, ok := errors.AsType[*os.PathError](err); ok {
			err = fmt.Errorf("GOOGLE_APPLICATION_CREDENTIALS is not the path of a readable file (%w); "+
				"a key as JSON goes in GOOGLE_CREDENTIALS", failed.Err)
		}
	}
	if err == nil && s.ImpersonateServiceAccount != "" {
		tried += ", impersonating " + s.ImpersonateServiceAccount
		source, err = impersonated(*client, source, s)
	}
	intro := "could not sign in to Google Cloud. Tried:\n- " + tried + ": "
	if err != nil {
		return nil, fmt.Errorf("%s%w", intro, err)
	}
	return &tokens{source: source, intro: intro}, nil
}

// givenCredentials reads a key given as JSON or as a path. No error quotes the setting: a key
// that was mangled on its way here looks like a path.
func givenCredentials(setting string, options *credentials.DetectOptions) (*auth.Credentials, error) {
	key := strings.TrimPrefix(setting, "\ufeff")
	if !strings.HasPrefix(key, "{") {
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(key, "~/") {
			key = filepath.Join(home, key[2:])
		}
		content, err := os.ReadFile(key)
		if err != nil {
			return nil, fmt.Errorf("it is neither JSON nor the path of a readable file (%w)", errors.Unwrap(err))
		}
		key = strings.TrimPrefix(string(content), "\ufeff")
	}
	var header struct {
		Type credentials.CredType `json:"type"`
	}
	if json.Unmarshal([]byte(key), &header) != nil || header.Type == "" {
		return nil, errors.New(`it is not valid JSON with a "type"`)
	}
	return credentials.NewCredentialsFromJSON(header.Type, []byte(key), options)
}

func impersonated(client http.Client, source *auth.Credentials, s Settings) (*auth.Credentials, error) {
	if err := httptransport.AddAuthorizationMiddleware(&client, source); err != nil {
		return nil, err
	}
	return impersonate.NewCredentials(&impersonate.CredentialsOptions{
		TargetPrincipal: s.ImpersonateServiceAccount,
		Delegates:       s.ImpersonateDelegates,
		Scopes:          scopes,
		Client:          &client,
		Logger:          noLog,
	})
}

type staticToken string

func (t staticToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: string(t), Type: "Bearer"}, nil
}

// tokens adds the methods that were tried to a failed sign-in.
type tokens struct {
	source auth.TokenProvider
	intro  string
}

func (t *tokens) Token(ctx context.Context) (*auth.Token, error) {
	ctx, attempt := transport.WatchSignIn(ctx)
	token, err := t.source.Token(ctx)
	switch {
	case err == nil:
		return token, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, attempt.Explain(t.intro, err)
}
