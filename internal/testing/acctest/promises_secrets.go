//go:build unix

package acctest

import (
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

func (s Subject) secrets(t *testing.T) {
	tf := s.edited(t)
	tf.Env = append(tf.Env, "TF_LOG_PROVIDER=TRACE", "TF_LOG_PATH=provider.log")
	// Settings of the other cloud that would fail if they were so much as read.
	tf.Env = append(tf.Env, map[cloudsim.Cloud][]string{
		cloudsim.Azure:  {"GOOGLE_OAUTH_ACCESS_TOKEN=", "USER_PROJECT_OVERRIDE=perhaps"},
		cloudsim.Google: {"ARM_CLIENT_SECRET_FILE_PATH=no-such-file", "ARM_USE_MSI=perhaps"},
	}[s.Cloud]...)
	output := tf.Apply().Output
	log := tf.Read("provider.log")
	if !strings.Contains(log, "HTTP request") {
		t.Fatal("the log shows no HTTP request")
	}
	for _, secret := range cloudsim.Secrets() {
		for place, text := range map[string]string{"log": log, "output": output, "state": tf.Read(stateFile)} {
			if strings.Contains(text, secret) {
				t.Errorf("the %s holds the secret %q", place, secret)
			}
		}
	}
	if others := tf.Sim.Requests(func(r cloudsim.Request) bool { return r.Cloud != s.Cloud }); len(others) > 0 {
		t.Errorf("requests went beyond %s: %v", s.Cloud, others)
	}
}
