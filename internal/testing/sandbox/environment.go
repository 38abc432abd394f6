package sandbox

import (
	"slices"
	"strings"
)

var cloudPrefixes = []string{
	"ARM_", "AZURE", "ACTIONS_ID_", "SYSTEM_ACCESSTOKEN", "SYSTEM_OIDC", "IDENTITY_", "MSI_",
	"GOOGLE_", "GCLOUD_", "CLOUDSDK_", "USER_PROJECT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
}

// IsCloudVariable reports whether an entry of os.Environ could lead a provider to a real account.
func IsCloudVariable(entry string) bool {
	return slices.ContainsFunc(cloudPrefixes, func(prefix string) bool {
		return strings.HasPrefix(strings.ToUpper(entry), prefix)
	})
}
