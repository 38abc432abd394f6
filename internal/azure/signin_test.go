package azure

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	simazure "github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func signInFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// modernBundle is a PKCS#12 bundle with a SHA-256 MAC, as OpenSSL 3 writes.
func modernBundle(t *testing.T, password string) []byte {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := pkcs12.Modern2023.Encode(key, certificate, nil, password)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

// issuer plays GitHub, Azure Pipelines and a managed identity's endpoint.
func issuer(w http.ResponseWriter, r *http.Request) {
	query, authorized := r.URL.Query(), r.Header.Get("Authorization") == "Bearer job-token"
	switch {
	case authorized && r.Method == http.MethodGet && query.Get("audience") == "api://AzureADTokenExchange" &&
		query.Get("job") == "1":
		fmt.Fprint(w, `{"value":"from-github"}`)
	case authorized && r.Method == http.MethodPost && query.Get("serviceConnectionId") == "connection":
		fmt.Fprint(w, `{"oidcToken":"from-pipelines"}`)
	case r.URL.Path == "/identity" && r.Header.Get("Metadata") == "true" && query.Get("client_id") == simazure.ClientID &&
		query.Get("api-version") == "2019-08-01":
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600,"token_type":"Bearer"}`, simazure.Token)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

func TestEverySignInMethod(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(issuer))
	defer server.Close()
	bundle := modernBundle(t, "password")
	az := signInFile(t, "az",
		fmt.Sprintf("#!/bin/sh\necho '{\"accessToken\":%q,\"expires_on\":%d}'\n",
			simazure.Token, time.Now().Add(time.Hour).Unix()))
	t.Setenv("PATH", filepath.Dir(az))
	for _, name := range []string{"IDENTITY_ENDPOINT", "MSI_ENDPOINT", "IMDS_ENDPOINT"} {
		t.Setenv(name, "")
	}

	for name, c := range map[string]struct {
		Settings
		sent string // in the token request, if there is one
	}{
		"secret": {Settings{ClientSecret: simazure.ClientSecret}, "client_secret=" + simazure.ClientSecret},
		"secret file": {
			Settings{ClientSecretFilePath: signInFile(t, "s", "\ufeff"+simazure.ClientSecret+"\r\n")},
			"client_secret=" + simazure.ClientSecret + "&",
		},
		"certificate": {
			Settings{
				ClientCertificate:         base64.StdEncoding.EncodeToString(bundle),
				ClientCertificatePassword: "password",
				ClientSecret:              "loses",
			},
			"client_assertion=ey",
		},
		"certificate file": {
			Settings{ClientCertificatePath: signInFile(t, "c", string(bundle)), ClientCertificatePassword: "password"},
			"client_assertion=ey",
		},
		"OIDC token": {Settings{UseOIDC: true, OIDCToken: "given"}, "client_assertion=given"},
		"OIDC file": {
			Settings{UseOIDC: true, OIDCTokenFilePath: signInFile(t, "t", "from-file\n")},
			"client_assertion=from-file&",
		},
		"AKS": {
			Settings{UseAKSWorkloadIdentity: true, OIDCTokenFilePath: signInFile(t, "t", "from-aks")},
			"client_assertion=from-aks",
		},
		"GitHub": {
			Settings{UseOIDC: true, OIDCRequestURL: server.URL + "?job=1", OIDCRequestToken: "job-token"},
			"client_assertion=from-github",
		},
		"Pipelines": {
			Settings{
				UseOIDC:                        true,
				OIDCRequestURL:                 server.URL,
				OIDCRequestToken:               "job-token",
				ADOPipelineServiceConnectionID: "connection",
			},
			"client_assertion=from-pipelines",
		},
		"managed identity": {Settings{UseMSI: true, MSIEndpoint: server.URL + "/identity", MSIAPIVersion: "2019-08-01"}, ""},
		"CLI":              {Settings{UseCLI: true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			rig := newClientRig(t)
			var sent string
			rig.seen = func(req *http.Request) {
				if strings.HasSuffix(req.URL.Path, "/v2.0/token") {
					body, _ := io.ReadAll(req.Body)
					sent, req.Body = string(body), io.NopCloser(bytes.NewReader(body))
				}
			}
			c.TenantID, c.ClientID = simazure.Tenant, simazure.ClientID
			if err := rig.client(c.Settings).Get(t.Context(), rig.nsg, new(rawjson.Object)); err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(sent, c.sent) || c.sent == "" && sent != "" {
				t.Fatalf("the token request was %q, want %q in it", sent, c.sent)
			}
		})
	}
}

func TestAFailedSignInNamesWhatWasTriedAndNoSecret(t *testing.T) {
	const secret = "wrong~secret+1"
	rig := newClientRig(t)
	rig.Intercept(cloudsim.By(core.Peer).To("/v2.0/token"), cloudsim.Always,
		func(cloudsim.Request, func() core.Reply) core.Reply {
			return core.Reply{
				Status: 401,
				Body: core.Doc{
					"error":             "invalid_client",
					"error_description": "AADSTS7000215 " + secret + " " + url.QueryEscape(secret),
				},
			}
		})
	for _, c := range []struct {
		Settings
		want []string
	}{
		{
			Settings{},
			[]string{
				"client certificate", "client secret", "OIDC token", "Azure Pipelines", "GitHub", "managed identity", "Azure CLI",
			},
		},
		{Settings{ClientSecret: secret}, []string{"client certificate: not set up", "client secret:", "AADSTS7000215"}},
		{Settings{ClientSecretFilePath: secret}, []string{"client_secret_file_path"}},
		{Settings{ClientSecret: secret, ClientSecretFilePath: signInFile(t, "s", "another")}, []string{"differ"}},
	} {
		c.TenantID, c.ClientID = simazure.Tenant, simazure.ClientID
		text := fmt.Sprint(rig.client(c.Settings).Get(t.Context(), rig.nsg, new(rawjson.Object)))
		for _, want := range c.want {
			if !strings.Contains(text, want) || strings.Contains(text, "wrong~secret") {
				t.Errorf("want %q and no secret in:\n%s", want, text)
			}
		}
	}
}

func TestEnvironments(t *testing.T) {
	for name, want := range map[string]string{
		"":             "https://management.azure.com",
		"USGovernment": "https://management.usgovcloudapi.net",
		"china":        "https://management.chinacloudapi.cn",
		"mars":         "",
	} {
		found, err := findCloud(t.Context(), nil, Settings{Environment: name})
		if got := found.Services[cloud.ResourceManager].Endpoint; got != want || (err != nil) != (want == "") {
			t.Errorf("%q: %q, %v", name, got, err)
		}
	}
}
