mock_provider "inorder" {}

variables {
  network_security_group_id = "/subscriptions/0/resourceGroups/test/providers/Microsoft.Network/networkSecurityGroups/test"
}

run "ssh_is_private" {
  command = plan

  assert {
    condition     = length(output.failed_expectations) == 0
    error_message = jsonencode(output.failed_expectations)
  }
}

run "a_public_range_is_caught" {
  command = plan

  variables {
    admin_ranges = ["10.1.0.0/16", "11.0.0.0/8"]
  }

  assert {
    condition     = contains(keys(output.failed_expectations), "no_public_ssh")
    error_message = "The expectation misses a public range."
  }
}
