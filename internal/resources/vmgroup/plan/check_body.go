package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// reserved are the parts of a VM that a body may not set, with what to do instead.
var reserved = []struct{ path, advice string }{
	{"name", "The keys of members are the names."},
	{"location", "Set location on the resource."},
	{"zones", "Set each member's zone."},
	{"resources", "Use extensions."},
	{"properties.networkProfile", "List each member's network_interface_ids. Those outlive the machine."},
	{pathDataDisks, "List each member's data_disk_ids. Those outlive the machine."},
	{"properties.userData", "Set each member's user_data."},
	{pathOSProfile + ".customData", "Set each member's custom_data."},
	{pathOSProfile + ".computerName", "Each member's host name is its name."},
	{pathOSDisk + ".name", "The old OS disk stays while the new one is made, so Azure must choose the names."},
	{pathOSDisk + ".managedDisk.id", "Each member gets a new OS disk from the image."},
	{pathOSDisk + ".vhd", "Members need a managed OS disk."},
}

// settable are the top-level keys of a VM that are neither read-only nor reserved.
var settable = []string{"extendedLocation", "identity", "placement", "plan", "properties", "tags"}

func isKnownKey(key string) bool {
	for _, r := range reserved {
		if strings.EqualFold(r.path, key) && !strings.Contains(key, ".") {
			return true
		}
	}
	return slices.ContainsFunc(settable, func(name string) bool { return strings.EqualFold(name, key) })
}

// CheckBody finds the faults of body. Unknown values are nil, so only a complete one can lack something.
func CheckBody(body Body, complete bool) finding.List {
	found := checkAnyBody("body", body)
	refuse := func(title, detail string) { found.Addf(finding.Invalid, finding.At("body"), title, "%s", detail) }
	if body.get(pathOSProfile+".adminPassword") != nil {
		refuse("body holds a password", "It would be shown in plans and stored in state. Move it to sensitive_body.")
	}
	for _, name := range slices.Sorted(maps.Keys(body.Tags())) {
		if strings.HasPrefix(Key(name), tagPrefix) {
			refuse("body sets the tag "+name, "Tags that start with "+tagPrefix+" hold the group's progress. Rename it.")
		}
	}
	if complete && body.Size() == "" {
		refuse("body has no size", "Set "+pathSize+".")
	}
	image := body.Image()
	marketplace := []string{image.Publisher, image.Offer, image.SKU, image.Version}
	if complete && image.ID == "" && slices.Contains(marketplace, "") {
		refuse("body has no image", "Give "+pathImage+" an id, or a publisher, offer, sku and version.")
	}
	if _, own := image.own(); image.ID != "" && !own && !image.isShared() {
		refuse("body has an invalid image id", "It must be that of a managed image, a gallery's image, or a version of one.")
	}
	return found
}

// CheckSecrets finds the faults of sensitive_body.
func CheckSecrets(secrets Body) finding.List {
	found := checkAnyBody("sensitive_body", secrets)
	for _, path := range []string{pathTags, pathSize, pathImage, pathOSDisk, "identity"} {
		if secrets.get(path) != nil {
			found.Addf(finding.Invalid, finding.At("sensitive_body"), "sensitive_body sets "+path,
				"The plan must see it. Move it to body.")
		}
	}
	return found
}

func checkAnyBody(attribute string, body Body) (found finding.List) {
	at := finding.At(attribute)
	for _, r := range reserved {
		if body.get(r.path) != nil {
			found.Addf(finding.Invalid, at, attribute+" sets "+r.path, "%s", r.advice)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(body)) {
		if !isKnownKey(key) {
			found.Addf(finding.Invalid, at, attribute+" has the unknown key "+key,
				"The top-level keys that it can set on a VM are: %s.", strings.Join(settable, ", "))
		}
	}
	for _, key := range speltTwice(body) {
		found.Addf(finding.Invalid, at, attribute+" has the key "+key+" twice", "Azure ignores letter case. Keep one.")
	}
	if option := Key(body.text(pathOSDisk + ".createOption")); option != "" && option != "fromimage" {
		found.Addf(finding.Invalid, at, attribute+" does not make the OS disk from the image",
			"Set %s.createOption to FromImage, or leave it out.", pathOSDisk)
	}
	if Key(body.text(pathOSDisk+".deleteOption")) == "delete" && !body.isEphemeral() {
		found.Addf(finding.Invalid, at, attribute+" deletes the OS disk with its machine",
			"The group keeps that disk until the new machine is healthy, and then deletes it. Remove %s.deleteOption.",
			pathOSDisk)
	}
	return found
}

// speltTwice returns the keys that an object has in two letter cases, of which a check would see only one.
func speltTwice(body Body) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(body)) {
		if body.spelling(key) != key {
			keys = append(keys, key)
		}
		keys = append(keys, speltTwice(asBody(body[key]))...)
	}
	return keys
}
