package main

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// stage is what a scene plays on. Once a step has failed, the rest do nothing.
type stage struct {
	sim       *cloudsim.Sim
	workspace *sandbox.Workspace
	config    string
	err       error
}

// say narrates. What it says of the cloud should be read from the simulator.
func (s *stage) say(format string, args ...any) {
	if s.err == nil {
		fmt.Printf("\n"+format+"\n", args...)
	}
}

// start applies the configuration that the scene begins with, and shows it.
func (s *stage) start(config string) {
	s.write(config)
	s.show("The configuration:", config)
	s.run(0, "apply", "-auto-approve")
}

// apply shows an edit, and converges on it.
func (s *stage) apply(config string) {
	s.edit(config)
	s.converge()
}

// converge shows a plan and the writes of its one apply, and that the next plan is empty.
func (s *stage) converge() {
	s.show("$ terraform plan", planText(s.run(0, "plan", "-out=saved")))
	s.sim.ForgetRequests()
	_, summary, _ := strings.Cut(s.run(0, "apply", "saved"), "Apply complete!")
	s.show("$ terraform apply", "Apply complete!"+summary)
	s.showWrites()
	s.run(0, "plan", "-detailed-exitcode")
	s.say("The next plan is empty.")
}

// refuse shows an edit that the plan stops. The next edit is shown against this one.
func (s *stage) refuse(config string) {
	s.edit(config)
	s.sim.ForgetRequests()
	output := s.run(1, "plan")
	s.show("$ terraform plan", output[max(strings.Index(output, "Error: "), 0):])
	s.showWrites()
}

func (s *stage) edit(config string) {
	s.show("The edit:", udiff.Unified("main.tf", "main.tf", s.config, config))
	s.write(config)
}

func (s *stage) write(config string) {
	if s.err == nil {
		s.config, s.err = config, s.workspace.WriteFile("main.tf", config)
	}
}

func (s *stage) run(want int, subcommand string, args ...string) string {
	if s.err != nil {
		return ""
	}
	result := s.workspace.Run(subcommand, args...)
	if result.Code != want {
		s.err = fmt.Errorf("terraform %s exited with %d:\n%s", subcommand, result.Code, result.Output)
	}
	return result.Output
}

func (s *stage) show(heading, text string) {
	s.say("%s\n    %s", heading, strings.ReplaceAll(strings.Trim(text, "\n"), "\n", "\n    "))
}

func (s *stage) showWrites() {
	writes := s.sim.Requests(cloudsim.Ours(cloudsim.Write))
	lines := make([]string, len(writes))
	for i, w := range writes {
		segments := strings.Split(w.Path, "/")
		lines[i] = fmt.Sprintf("%s .../%s", w.Method, strings.Join(segments[max(len(segments)-3, 0):], "/"))
		if w.Header.Get("If-Match") != "" {
			lines[i] += ", If-Match"
		}
		if body := w.Body.JSON(); len(w.Body) > 0 && len(body) <= 120 {
			lines[i] += " " + body
		}
		lines[i] += fmt.Sprintf(" -> %d", w.Status)
	}
	if len(writes) == 0 {
		s.say("The cloud received no write.")
		return
	}
	s.show(fmt.Sprintf("Writes that the cloud received: %d", len(writes)), foldRepeats(lines))
}

// foldRepeats joins lines, giving each run of equal ones once.
func foldRepeats(lines []string) string {
	var folded []string
	count := 0
	for i, line := range lines {
		count++
		if i+1 < len(lines) && lines[i+1] == line {
			continue
		}
		if count > 1 {
			line += fmt.Sprintf(" (%d times)", count)
		}
		folded, count = append(folded, line), 0
	}
	return strings.Join(folded, "\n")
}

// planText is a plan's changes and warnings, without the preamble and the advice on saved plans.
func planText(output string) string {
	if _, changes, ok := strings.Cut(output, "will perform the following actions:"); ok {
		output = changes
	}
	output, _, _ = strings.Cut(output, "\n────")
	return output
}
