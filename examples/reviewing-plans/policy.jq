# Reads `terraform show -json` of a saved plan. Prints what needs a person's review, and exits 1 if anything does.
def routine: test("^(no change|add|change|wait): ");

[
  .resource_changes[]?
  | select(.mode == "managed" and (.type | startswith("inorder_")))
  | .address + ": " + (
      .change
      | if .actions == ["no-op"] or .actions == ["forget"] then empty
        elif any(.actions[]; . == "delete") then "is destroyed or replaced", "deletes " + .before.matches[]?
        elif .after.last_change == null then "last_change is unknown"
        else .after.last_change[] | select(routine | not)
        end
    )
]
| if length > 0 then join("\n") + "\n" | halt_error(1) else empty end
