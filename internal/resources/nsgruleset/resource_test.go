package nsgruleset_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// setBlock is configOf as a resource block.
func setBlock(label, words, extra string) string {
	var rules strings.Builder
	var order []string
	for word := range strings.FieldsSeq(words) {
		if name, number, numbered := strings.Cut(word, "="); numbered {
			rules.WriteString(hclRule(name, "22", "priority = "+number))
		} else {
			rules.WriteString(hclRule(name, "22", ""))
			order = append(order, fmt.Sprintf("%q", name))
		}
	}
	return fmt.Sprintf("resource %q %q {\nnetwork_security_group_id = %q\norder = [%s]\nrules = {\n%s}\n%s\n}\n",
		resourceType, label, nsgID, strings.Join(order, ", "), &rules, extra)
}

func wantRules(t *testing.T, sim *cloudsim.Sim, want string) {
	t.Helper()
	if err := checkHolds(sim, want); err != nil {
		t.Fatal(err)
	}
	if err := keptOthers(sim); err != nil {
		t.Fatal(err)
	}
}

func TestReordersInOneWrite(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master", oddRule())
	apply := func(words []string) {
		t.Helper()
		tf.Config(setBlock("it", strings.Join(words, " "), "")).Apply()
		tf.WantWrites(1)
		if requests := tf.Sim.Requests(cloudsim.Ours(cloudsim.Read, cloudsim.Write)); len(requests) > 8 {
			t.Errorf("plan and apply took %d requests: %v", len(requests), requests)
		}
		if tf.Sim.Writes()[0].Header.Get("If-Match") == "" {
			t.Error("the write was not conditional")
		}
	}
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("r", i))
	}
	numbered := func(gap int) (words []string) {
		for i, name := range names {
			words = append(words, fmt.Sprintf("%s=%d", name, 100+i*gap))
		}
		return words
	}

	swap := func() { names[0], names[1] = names[1], names[0] }
	for _, edit := range []func(){func() {}, swap, func() { slices.Reverse(names) }} {
		edit()
		apply(numbered(1))
		wantRules(t, tf.Sim, strings.Join(numbered(1), " "))
	}

	tf.Config(setBlock("it", strings.Join(names, " "), "")).Apply()
	tf.WantWrites(0)
	names = slices.Insert(names, 0, "first")
	apply(names)
	wantRules(t, tf.Sim, strings.Join(numbered(10), " "))
	tf.PlanEmpty()

	tf.Config("").Apply()
	tf.WantWrites(1)
	wantRules(t, tf.Sim, "")
}

func TestGetsThroughFaults(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	sim, write := tf.Sim, cloudsim.Ours(cloudsim.Write)
	sim.Azure.AddNSG("master", oddRule())
	rival := func() { sim.Azure.PutRule(nsgID, azure.Rule("x-rival", "Inbound", "Deny", 4000, "23")).Must() }
	for i, test := range []struct {
		name  string
		fault cloudsim.Fault
		want  string // the status of each of our writes
	}{
		{"a rival between read and write", cloudsim.Before(rival), "412 200"},
		{"throttling", cloudsim.Throttle(0), "429 200"},
		{"a referenced resource is busy", cloudsim.Refuse(http.StatusTooManyRequests, "RetryableError"), "429 200"},
		{"another operation", cloudsim.Refuse(http.StatusConflict, "AnotherOperationInProgress"), "409 200"},
		{"a cancelled operation", cloudsim.Before(func() { sim.Azure.FailNext("", azure.Canceled) }), "200 200"},
		{"a dropped reply", cloudsim.DropReply, "0"},
	} {
		rules := fmt.Sprintf("a=%d", 100+i)
		sim.Intercept(write, 1, test.fault)
		tf.Config(setBlock("it", rules, "")).Apply()
		var statuses []string
		for _, request := range sim.Requests(write) {
			statuses = append(statuses, fmt.Sprint(request.Status))
		}
		if got := strings.Join(statuses, " "); got != test.want {
			t.Errorf("%s: the writes were answered %s, want %s", test.name, got, test.want)
		}
		wantRules(t, sim, rules)
	}
	tf.PlanEmpty()
}

func TestSetsShareAnNSG(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master", oddRule())
	var config string
	var want []string
	for i := range 8 {
		low := 100 * (i + 1)
		config += setBlock(fmt.Sprint("team", i), fmt.Sprintf("a%d b%[1]d", i),
			fmt.Sprintf("priority_range = { min = %d, max = %d }", low, low+99))
		want = append(want, fmt.Sprintf("a%d=%d b%[1]d=%[3]d", i, low, low+10))
	}
	tf.Config(config).Apply()
	tf.WantWrites(8)
	wantRules(t, tf.Sim, strings.Join(want, " "))

	elsewhere := acctest.On(t, tf.Sim)
	elsewhere.Config(setBlock("it", "z=2000", "")).Apply()
	tf.PlanEmpty()
	tf.Destroy()
	wantRules(t, tf.Sim, "z=2000")
}

func TestRuleMovesBetweenSets(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	// The second set always runs after the first, so the rule moves once with each of them first.
	config := func(first, second string) string {
		const shared = "release = [\"m\"]\npriority_range = { min = %[1]d00, max = %[1]d99 }\n"
		return setBlock("first", first, fmt.Sprintf(shared, 1)) +
			setBlock("second", second, fmt.Sprintf(shared, 2)+"depends_on = ["+resourceType+".first]")
	}
	tf.Config(config("a m", "b")).Apply()
	tf.Config(config("a", "b m")).Apply()
	wantRules(t, tf.Sim, "a=100 b=200 m=210")
	tf.Config(config("a m", "b")).Apply().Shows("adopt: m is there already")
	wantRules(t, tf.Sim, "a=100 m=110 b=200")
	tf.PlanEmpty()
}

func TestFillsAnNSGThatIsReplacedInTheSameApply(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	block := strings.Replace(setBlock("it", "a b", ""), nsgID, nsgID+"${local.later}", 1)
	tf.Config(acctest.Later + block).Apply()
	tf.Plan("-replace=terraform_data.later", "-out=saved")
	tf.Sim.Azure.Vanish(nsgID)
	tf.Sim.Azure.AddNSG("master")
	tf.Apply("saved")
	wantRules(t, tf.Sim, "a=100 b=110")
}

func TestTakesAnUnknownRuleThatTurnsOutNull(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	tf.Config(acctest.Later + setBlock("it", "a b", "")).Apply()
	tf.Config(acctest.Later + strings.Replace(setBlock("it", "a b", ""), "b = {", `b = local.later == "" ? null : {`, 1)).
		Apply(replaceFlagLater)
	wantRules(t, tf.Sim, "a=100")
	tf.PlanEmpty()
}

func TestForBastion(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	tf.Config(`
		locals {
			bastion = [
				["AllowHttpsInbound", "Inbound", "Tcp", "Internet", "*", [443]],
				["AllowGatewayManagerInbound", "Inbound", "Tcp", "GatewayManager", "*", [443]],
				["AllowAzureLoadBalancerInbound", "Inbound", "Tcp", "AzureLoadBalancer", "*", [443]],
				["AllowBastionHostCommunication", "Inbound", "Any", "VirtualNetwork", "VirtualNetwork", [8080, 5701]],
				["AllowSshRdpOutbound", "Outbound", "Any", "*", "VirtualNetwork", [22, 3389]],
				["AllowAzureCloudOutbound", "Outbound", "Tcp", "*", "AzureCloud", [443]],
				["AllowBastionCommunication", "Outbound", "Any", "VirtualNetwork", "VirtualNetwork", [8080, 5701]],
				["AllowHttpOutbound", "Outbound", "Any", "*", "Internet", [80]],
			]
		}
		resource "inorder_azure_nsg_rule_set" "it" {
			network_security_group_id = "` + nsgID + `"
			order = [for row in local.bastion : row[0]]
			rules = { for row in local.bastion : row[0] => {
				direction = row[1], access = "Allow", protocol = row[2]
				source_address_prefixes = [row[3]], source_port_range = "*"
				destination_address_prefixes = [row[4]], destination_port_ranges = row[5]
			} }
		}`).Apply().Omits("never match")
	tf.WantWrites(1)
	tf.PlanEmpty()

	var got []string
	for _, rule := range tf.Sim.Azure.Get(nsgID).List("properties.securityRules") {
		p := rule.Obj("properties")
		got = append(got, fmt.Sprint(p.Str("direction"), " ", p.Int("priority"), " ", p.Str("protocol"), " ",
			p.Str("sourceAddressPrefix"), " ",
			p.Str("destinationAddressPrefix"), " ", p.Str("destinationPortRange"),
			strings.Join(p.Strings("destinationPortRanges"), ",")))
	}
	slices.Sort(got)
	if want := []string{
		"Inbound 100 Tcp Internet * 443",
		"Inbound 110 Tcp GatewayManager * 443",
		"Inbound 120 Tcp AzureLoadBalancer * 443",
		"Inbound 130 * VirtualNetwork VirtualNetwork 5701,8080",
		"Outbound 100 * * VirtualNetwork 22,3389",
		"Outbound 110 Tcp * AzureCloud 443",
		"Outbound 120 * VirtualNetwork VirtualNetwork 5701,8080",
		"Outbound 130 * * Internet 80",
	}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestDeletesOnlyWhatThePlanShows(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	inbound := func(name string, priority int) core.Doc { return azure.Rule(name, "Inbound", "Allow", priority, "80") }
	const kept = "Microsoft.Databricks-workspaces_UseOnly_worker=300 Team-db=400 k8s-azure-lb_allow=500"
	tf.Sim.Azure.AddNSG("master", inbound("stray", 200),
		inbound("Microsoft.Databricks-workspaces_UseOnly_worker", 300), inbound("Team-db", 400),
		inbound("k8s-azure-lb_allow", 500))
	strict := setBlock("it", "a", "unmanaged_rules = \"delete\"\nkeep_name_prefixes = [\"team-\"]")

	tf.Config(strict).PlanFails().Shows("would delete stray,", "Create the set with \"keep\"")
	tf.Config(setBlock("it", "a", "")).Apply()
	tf.Config(strict).Plan("-out=saved").Shows(`- "stray" = {`, "(3 unchanged elements hidden)")
	tf.Sim.Azure.PutRule(nsgID, inbound("late", 600)).Must()
	tf.Apply("saved")
	tf.WantWrites(1)
	wantRules(t, tf.Sim, "a=100 "+kept+" late=600")

	tf.Plan().Shows(`- "late" = {`)
	tf.Destroy()
	wantRules(t, tf.Sim, kept+" late=600")
}

func TestImport(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	wide := azure.Rule("Wide", "Outbound", "Deny", 100, "")
	for field, value := range (core.Doc{
		"description": `say "${no}"`, "protocol": "UDP", "destinationPortRanges": []string{"53", "5000-5010"},
		"sourceAddressPrefix": "", "sourceApplicationSecurityGroups": []core.Doc{{"id": groupID}},
		"destinationAddressPrefix": "", "destinationAddressPrefixes": []string{"192.0.2.7/32"},
	}) {
		wide.Set("properties."+field, value)
	}
	tf.Sim.Azure.AddNSG("master", wide,
		azure.Rule("ssh", "Inbound", "Allow", 137, "22"), azure.Rule("k8s-azure-lb_allow", "Inbound", "Allow", 500, "80"))

	tf.Config(`
		import {
			to = inorder_azure_nsg_rule_set.it
			id = "` + nsgID + `"
		}`).Plan("-generate-config-out=generated.tf").Shows("1 to import, 0 to add, 0 to change, 0 to destroy")
	if generated := tf.Read("generated.tf"); !strings.Contains(generated, "Wide = {") || strings.Contains(generated,
		"k8s") {
		t.Fatalf("the configuration should hold every rule but Kubernetes':\n%s", generated)
	}
	tf.Apply()
	tf.PlanEmpty()
	tf.WantWrites(0)

	if !strings.Contains(tf.Read("terraform.tfstate"), `"identity":`) {
		return // This CLI has no resource identity.
	}
	byIdentity := acctest.On(t, tf.Sim)
	byIdentity.Config(tf.Read("generated.tf") + `
		import {
			to       = inorder_azure_nsg_rule_set.it
			identity = { network_security_group_id = lower("` + nsgID + `") }
		}`).Plan().Shows("1 to import, 0 to add, 0 to change, 0 to destroy")
}

func TestPlanOfOnePortAmongAThousandRulesIsShort(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	var rules []core.Doc
	for i := range 1000 {
		rules = append(rules, azure.Rule(fmt.Sprint("r", i), "Inbound", "Allow", 100+i, fmt.Sprint(1000+i)))
	}
	tf.Sim.Azure.AddNSG("master", rules...)
	tf.Config(setBlock("it", "", "")).Exits(0, "import", resourceType+".it", nsgID)
	result := tf.Config(`
		resource "inorder_azure_nsg_rule_set" "it" {
			network_security_group_id = "`+nsgID+`"
			rules = { for i in range(1000) : "r${i}" => {
				direction = "Inbound", access = "Allow", protocol = "Tcp", priority = 100 + i
				source_address_prefix = "*", source_port_range = "*"
				destination_address_prefix = "*", destination_port_range = i == 500 ? 9000 : 1000 + i
			} }
		}`).Plan().Shows(`"1500" -> "9000"`, "port 9000 (r500; was DenyAllInBound)", "change: r500 becomes")
	if lines := strings.Count(result.Output, "\n"); lines >= 40 {
		t.Errorf("the whole output has %d lines:\n%s", lines, result.Output)
	}
}

func TestMarathonEditConflictsOnlyWithSeparateRules(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	const rules = `
		locals {
			rules = {
				allOtherInternalTraffric    = { direction = "Inbound", priority = local.edited ? 160 : 150, port = "*" }
				allOtherTrafficOutboundRule = { direction = "Outbound", priority = local.edited ? 170 : 160, port = "*" }
				Marathon                    = local.edited ? { direction = "Inbound", priority = 150, port = "8080" } : null
			}
			present = { for name, rule in local.rules : name => rule if rule != null }
		}
	`
	body := func(rule string) string {
		return strings.ReplaceAll(`
			direction = RULE.direction
			priority = RULE.priority
			access = "Allow"
			protocol = "Tcp"
			source_address_prefix = "VirtualNetwork"
			source_port_range = "*"
			destination_address_prefix = "*"
			destination_port_range = RULE.port
		`, "RULE", rule)
	}
	const before, after = "locals { edited = false }" + rules, "locals { edited = true }" + rules

	stock := acctest.New(t)
	stock.Sim.Azure.AddNSG("master")
	separate := sandbox.Azurerm + `
		resource "azurerm_network_security_rule" "it" {
			for_each = local.present
			name = each.key
			resource_group_name = "rg"
			network_security_group_name = "master"` + body("each.value") + "}"
	stock.Config(before + separate).Apply("-parallelism=1")
	// Terraform sends the three writes at once. This is the order in which the new rule arrives first.
	arrived, peerWrite := make(chan struct{}), cloudsim.By(core.Peer, cloudsim.Write)
	stock.Sim.Intercept(peerWrite.To("/Marathon"), 1, cloudsim.After(func() { close(arrived) }))
	stock.Sim.Intercept(peerWrite.To("/allOther"), cloudsim.Always, cloudsim.Before(func() {
		select {
		case <-arrived:
		case <-t.Context().Done():
		}
	}))
	stock.Config(after + separate).ApplyFails().Shows("SecurityRuleConflict")
	if azure.FindRule(stock.Sim.Azure.Get(nsgID), "Marathon") != nil {
		t.Error("azurerm wrote Marathon after all")
	}

	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	together := `
		resource "inorder_azure_nsg_rule_set" "it" {
			network_security_group_id = "` + nsgID + `"
			rules = { for name, rule in local.present : name => {` + body("rule") + "} }\n}"
	tf.Config(before + together).Apply()
	tf.Config(after + together).Apply()
	tf.WantWrites(1)
	wantRules(t, tf.Sim, "Marathon=150 allOtherInternalTraffric=160 allOtherTrafficOutboundRule=170")
}
