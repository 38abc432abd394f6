package acctest

import (
	"encoding/pem"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

var blockedBody = core.Doc{"message": "blocked"}

// blocked answers as a filtering proxy may: with a 200 and a body of its own.
func blocked(cloudsim.Request, func() core.Reply) core.Reply { return core.OK(blockedBody) }

// turnBlockedToNull puts a loopback proxy before the simulator, whose own replies are always
// objects. It passes all of them on, but for that of blocked, which becomes null.
func (tf *Terraform) turnBlockedToNull() {
	tf.t.Helper()
	secure, plain := httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)
	rewrite := strings.NewReplacer(
		blockedBody.JSON(), "null",
		tf.Sim.AzureHost(), secure.Listener.Addr().String(),
		tf.Sim.GoogleURL(), "http://"+plain.Listener.Addr().String(),
	)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		tf.Sim.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = io.WriteString(w, rewrite.Replace(reply.Body.String())) // the client may have hung up
	})
	secure.Config.Handler, plain.Config.Handler = handler, handler
	secure.StartTLS()
	plain.Start()
	tf.t.Cleanup(secure.Close)
	tf.t.Cleanup(plain.Close)

	tf.File("proxy.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	tf.Env = append(tf.Env, "SSL_CERT_FILE=proxy.pem")
	for _, variable := range tf.Sim.Env() {
		tf.Env = append(tf.Env, rewrite.Replace(variable))
	}
}
