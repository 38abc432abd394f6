package plan

import (
	"fmt"
	"strings"
)

// Problem is one reason to refuse a rule set.
type Problem struct {
	// Rule names the rule at fault, or is empty for the set as a whole.
	Rule string
	// Attribute is the attribute of that rule or of the set, or empty for all of it.
	Attribute string
	Title     string
	// Detail says what was found and what to do.
	Detail string
}

type problems []Problem

func (p *problems) addf(rule, attribute, title, format string, args ...any) {
	*p = append(*p, Problem{rule, attribute, title, fmt.Sprintf(format, args...)})
}

// ListNames joins the first few names and counts the rest.
func ListNames(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
