package nsgruleset_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

// recorded returns the recorded replies that have one of the statuses.
func recorded(t *testing.T, statuses ...int) []core.Reply {
	var replies []core.Reply
	for _, name := range []string{
		"nsg-create-noop-put-412-404", "nsg-put-replaces-rules", "nsg-rule-errors-400", "nsg-rule-put-update-delete",
		"network-409-operation-in-progress",
	} {
		for _, exchange := range recording.Load(t, "azure/"+name) {
			if slices.Contains(statuses, exchange.Status) {
				body, err := core.Parse(exchange.ResponseBody)
				if err != nil {
					t.Fatal(err)
				}
				replies = append(replies, core.Reply{Status: exchange.Status, Body: body})
			}
		}
	}
	if len(replies) == 0 {
		t.Fatalf("no recorded reply has a status of %v", statuses)
	}
	return replies
}

func (r rig) answer(kind cloudsim.Kind, times int, reply core.Reply) (remove func()) {
	return r.sim.Intercept(cloudsim.Ours(kind), times,
		func(cloudsim.Request, func() core.Reply) core.Reply { return reply })
}

func TestReadsRecordedRules(t *testing.T) {
	t.Parallel()
	rig, read := newRig(t), 0
	for _, reply := range recorded(t, http.StatusOK, http.StatusCreated) {
		if reply.Body.Has("properties.priority") {
			reply.Body = core.Doc{"id": nsgID, "properties": core.Doc{"securityRules": []core.Doc{reply.Body}}}.Clone()
		}
		if !reply.Body.Has("properties.securityRules") {
			continue
		}
		remove := rig.answer(cloudsim.Read, cloudsim.Always, reply)
		if err := rig.Import(t.Context(), nsgID); err != nil {
			t.Fatal(err)
		}
		recorded, imported := reply.Body.List("properties.securityRules"), rig.State().Obj("rules")
		if len(imported) != len(recorded) {
			t.Fatalf("imported %s from %s", imported.JSON(), reply.Body.JSON())
		}
		for _, rule := range recorded {
			checkRecordedRule(t, rule.Obj("properties"), imported[rule.Str("name")].(core.Doc))
			read++
		}
		if !rig.plan(map[string]any{"network_security_group_id": nsgID, "rules": imported}).Empty() {
			t.Errorf("the plan is not empty for %s", imported.JSON())
		}
		remove()
	}
	if read < 10 {
		t.Errorf("only %d recorded rules were read", read)
	}
}

func checkRecordedRule(t *testing.T, properties, imported core.Doc) {
	t.Helper()
	want := map[string]string{}
	for field, value := range properties {
		if strings.HasSuffix(field, "Groups") {
			var ids []string
			for _, group := range properties.List(field) {
				ids = append(ids, group.Str("id"))
			}
			field, value = strings.TrimSuffix(field, "s")+"Ids", ids
		}
		if text := fmt.Sprint(value); text != "[]" && text != "" && field != "provisioningState" {
			want[strings.ToLower(field)] = text
		}
	}
	got := map[string]string{}
	for attribute, value := range imported {
		if value != nil {
			got[strings.ReplaceAll(attribute, "_", "")] = fmt.Sprint(value)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestReadsRecordedErrors(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	for _, reply := range recorded(t, http.StatusBadRequest) {
		rig.answer(cloudsim.Write, 1, reply)
		plan := rig.plan(with(configOf("a"), "show_addresses", true))
		rig.stops(plan, reply.Body.Str("error.code"), reply.Body.Str("error.message"))
	}
	for i, reply := range recorded(t, http.StatusConflict, http.StatusPreconditionFailed) {
		rig.answer(cloudsim.Write, 1, reply)
		rig.apply(configOf(fmt.Sprint("a=", 100+i)), 1)
	}
	for _, reply := range recorded(t, http.StatusNotFound) {
		remove := rig.answer(cloudsim.Read, cloudsim.Always, reply)
		if rig.finish(rig.plan(nil), 0); rig.State() != nil {
			t.Errorf("the rule set is still in state after %s", reply.Body.JSON())
		}
		remove()
		if err := rig.Import(t.Context(), nsgID); err != nil {
			t.Fatal(err)
		}
	}
}
