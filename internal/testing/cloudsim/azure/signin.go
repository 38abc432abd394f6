package azure

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// PollSignature is the signed part of every poll URL.
const PollSignature = "simulated-poll-signature"

// Token is the access token that sign-in gives. azurerm reads its claims.
var Token = jwtPart(`{"alg":"none"}`) + "." +
	jwtPart(core.Doc{"oid": ClientID, "tid": Tenant, "appid": ClientID}.JSON()) + "." + jwtPart("simulated-azure-token")

func jwtPart(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

// IsSignIn reports whether path belongs to endpoint discovery or to sign-in.
func IsSignIn(path string) bool {
	return path == "/metadata/endpoints" || strings.HasSuffix(path, "/openid-configuration") ||
		strings.HasSuffix(path, "/oauth2/v2.0/token")
}

// SignIn answers a request for which IsSignIn holds. It takes ClientSecret or any assertion.
func (c *Cloud) SignIn(path string, form url.Values) core.Reply {
	authority := c.origin + "/" + Tenant
	switch {
	case path == "/metadata/endpoints":
		return core.OK(core.Doc{
			"name": "Simulator", "resourceManager": c.origin + "/", "microsoftGraphResourceId": c.origin + "/",
			"suffixes": core.Doc{"keyVaultDns": "vault.invalid", "storage": "storage.invalid"},
			"authentication": core.Doc{
				"loginEndpoint": c.origin, "audiences": []string{c.origin + "/"}, "tenant": "common", "identityProvider": "AAD",
			},
		})
	case strings.HasSuffix(path, "/openid-configuration"):
		return core.OK(core.Doc{
			"issuer": authority + "/v2.0", "token_endpoint": authority + "/oauth2/v2.0/token",
			"authorization_endpoint": authority + "/oauth2/v2.0/authorize",
		})
	case strings.HasPrefix(path, "/"+Tenant+"/") && form.Get("client_id") == ClientID &&
		(form.Get("client_secret") == ClientSecret || form.Has("client_assertion")):
		return core.OK(core.Doc{"token_type": "Bearer", "expires_in": 3599, "access_token": Token})
	}
	return core.Reply{Status: http.StatusUnauthorized, Body: core.Doc{
		"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided.",
	}}
}
