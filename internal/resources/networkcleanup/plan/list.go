package plan

import (
	"fmt"
	"strings"
)

// maxNamedInGroup is the largest group of VMs that is listed one by one. A cluster may have thousands.
const maxNamedInGroup = 3

// List writes items one to a line, indented so that Terraform does not wrap them. A large group of
// VMs takes one line, so that a VM which belongs to none stands out. Nothing is left out.
func List(items []Item) string {
	sizes := map[string]int{}
	for _, item := range items {
		sizes[item.group()]++
	}
	var lines []string
	written := map[string]bool{}
	for _, item := range items {
		group := item.group()
		switch {
		case group == "" || sizes[group] <= maxNamedInGroup:
			lines = append(lines, "  - "+item.String())
		case !written[group]:
			lines = append(lines, fmt.Sprintf("  - %d VMs %s", sizes[group], group))
			written[group] = true
		}
	}
	return strings.Join(lines, "\n")
}

// group describes the VMs that came with this one, or is empty. An instance group's VMs are told by
// their names, which differ only after the last hyphen.
func (i Item) group() string {
	stem := strings.LastIndexByte(i.Name, '-') + 1
	switch {
	case i.Kind != VM:
		return ""
	case i.MadeBy != "":
		return "of " + i.MadeBy
	case stem > 0:
		return "named " + i.Name[:stem] + strings.Repeat("?", len(i.Name)-stem)
	}
	return ""
}
