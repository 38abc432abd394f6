package plan

import (
	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// refuse adds a finding at an attribute of a rule or, if rule is empty, of the set.
func refuse(found *finding.List, rule, attribute, title, format string, args ...any) {
	at := finding.At("rules").Key(rule)
	switch {
	case rule == "" && attribute != "":
		at = finding.At(attribute)
	case attribute != "":
		at = at.Attribute(attribute)
	}
	found.Addf(finding.Invalid, at, title, format, args...)
}

// locate points findings about a rule at its key, where that is not its name.
func (k Keys) locate(found finding.List) finding.List {
	for _, f := range found {
		if len(f.At) > 1 {
			f.At[1] = finding.Key(k.Of(string(f.At[1].(finding.Key))))
		}
	}
	return found
}

// asConflicts marks findings that come of what an NSG holds, and names it and their rules in their titles.
func asConflicts(nsg string, found finding.List) finding.List {
	for i, f := range found {
		found[i].Kind, found[i].Title = finding.Conflict, f.Title+": "+nsg
		if len(f.At) > 1 {
			found[i].Title += " " + string(f.At[1].(finding.Key))
		}
	}
	return found
}
