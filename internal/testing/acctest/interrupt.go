//go:build unix

package acctest

import (
	"bytes"
	"syscall"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// Signals for ApplyInterrupted.
const (
	CtrlC = syscall.SIGINT
	Kill  = syscall.SIGKILL
)

// ApplyInterrupted applies until the cloud has carried out the first request that matches, and
// signals Terraform and its providers before they hear the reply.
func (tf *Terraform) ApplyInterrupted(signal syscall.Signal, at cloudsim.Match, args ...string) Result {
	tf.t.Helper()
	reached := make(chan struct{})
	defer tf.Sim.Intercept(at, 1, func(r cloudsim.Request, serve func() core.Reply) core.Reply {
		serve()
		close(reached)
		<-r.Gone
		return core.Reply{}
	})()

	var output bytes.Buffer
	cmd := tf.Command("apply", append([]string{"-auto-approve"}, args...)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		tf.t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-reached:
	case <-ended:
		tf.t.Fatalf("the apply ended before the request at which it was to be interrupted:\n%s", &output)
	}
	if err := syscall.Kill(-cmd.Process.Pid, signal); err != nil {
		tf.t.Fatal(err)
	}
	err := <-ended
	return Result{sandbox.NewResult(cmd, output.String(), err), tf.t}
}
