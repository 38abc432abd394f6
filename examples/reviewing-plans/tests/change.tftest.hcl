# This writes to the NSG in var.network_security_group_id, and removes its rules afterwards.
run "first_apply" {}

run "dropping_a_range_opens_nothing" {
  command = plan

  variables {
    admin_ranges = ["10.1.0.0/16"]
  }

  assert {
    condition     = anytrue([for line in inorder_azure_nsg_rule_set.web.last_change : startswith(line, "now denied: ")])
    error_message = "The range is still allowed."
  }

  assert {
    condition = !anytrue([
      for line in inorder_azure_nsg_rule_set.web.last_change : can(regex("^(now|may now be) allowed: ", line))
    ])
    error_message = join("\n", inorder_azure_nsg_rule_set.web.last_change)
  }
}
