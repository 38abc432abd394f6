package google

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// GKEVersion is the newest patch of a minor, from 28 to 34, in the REGULAR channel, which clusters
// join by default. Each minor also has .2-gke.200, and in RAPID .11-gke.100.
func GKEVersion(minor int) string { return fmt.Sprintf("1.%d.5-gke.500", minor) }

func gkeServerConfig() core.Doc {
	list := func(newest, oldest int, patches ...string) []string {
		var versions []string
		for minor := newest; minor >= oldest; minor-- {
			for _, patch := range patches {
				versions = append(versions, fmt.Sprintf("1.%d.%s", minor, patch))
			}
		}
		return versions
	}
	channel := func(name string, versions []string) core.Doc {
		return core.Doc{"channel": name, "validVersions": versions, "defaultVersion": versions[2]}
	}
	const rapid, regular, stable, old = "11-gke.100", "5-gke.500", "2-gke.200", "1-gke.100"
	return core.Doc{
		"defaultClusterVersion": GKEVersion(33),
		"defaultImageType":      "COS_CONTAINERD",
		"validImageTypes":       []string{"COS_CONTAINERD", "UBUNTU_CONTAINERD"},
		"validMasterVersions":   list(35, 28, rapid, regular, stable),
		"validNodeVersions":     list(35, 24, rapid, regular, stable, old),
		"channels": []core.Doc{
			channel("RAPID", list(35, 30, rapid, regular)), channel("REGULAR", list(34, 28, regular, stable)),
			channel("STABLE", list(33, 28, stable)),
		},
	}
}

func gkeNumbers(version string) []int {
	var numbers []int
	for part := range strings.SplitSeq(strings.Replace(version, "-gke", "", 1), ".") {
		number, _ := strconv.Atoi(part)
		numbers = append(numbers, number)
	}
	return numbers
}

// GKEMinor returns the 33 of 1.33.5-gke.500.
func GKEMinor(version string) int { return append(gkeNumbers(version), 0)[1] }

// GKECompare orders versions by their numbers.
func GKECompare(a, b string) int { return slices.Compare(gkeNumbers(a), gkeNumbers(b)) }

// gkeResolve returns the newest valid version that an alias or a whole version matches, or "".
func (c *Cloud) gkeResolve(asked string, valid []string) string {
	if slices.Contains(c.gke.unlisted, asked) {
		return asked
	}
	for _, version := range valid {
		if asked == "latest" || version == asked || strings.HasPrefix(version, asked+".") ||
			strings.HasPrefix(version, asked+"-") {
			return version
		}
	}
	return ""
}

func (c *Cloud) gkeMasterVersion(cluster core.Doc, asked string) (string, core.Reply) {
	config := c.gke.serverConfig
	valid, fallback := config.Strings("validMasterVersions"), config.Str("defaultClusterVersion")
	refusal := gkeBadRequest("Master version %q is unsupported.", asked)
	for _, channel := range config.List("channels") {
		if name := channel.Str("channel"); name == cluster.Str("releaseChannel.channel") {
			valid, fallback = channel.Strings("validVersions"), channel.Str("defaultVersion")
			refusal = gkeBadRequest("Master version must be one of %q channel supported versions %v.", name, valid)
		}
	}
	if asked == "-" {
		asked = fallback
	}
	if version := c.gkeResolve(asked, valid); version != "" {
		return version, core.Reply{}
	}
	return "", refusal
}

func (c *Cloud) gkeNodeVersion(cluster core.Doc, asked string) (string, core.Reply) {
	master := cluster.Str("currentMasterVersion")
	version := master
	if asked != "-" && asked != master {
		version = c.gkeResolve(asked, c.gke.serverConfig.Strings("validNodeVersions"))
	}
	switch emulated := cluster.Str("currentEmulatedVersion"); {
	case version == "":
		return "", gkeBadRequest("Node version %q is unsupported.", asked)
	case GKEMinor(version) > GKEMinor(master):
		return "", gkeBadRequest("Node version %q must not have a greater minor version than master version %q.",
			version, master)
	case GKECompare(version, master) > 0:
		return "", gkeBadRequest("Node version %q must not be newer than master version %q.", version, master)
	case emulated != "" && GKEMinor(version) > GKEMinor(emulated):
		return "", gkeBadRequest("Node version %q must not have a greater minor version than emulated version %q.",
			version, emulated)
	case GKEMinor(version) < GKEMinor(master)-2:
		return "", gkeBadRequest("Node version %q must be within two minor versions of master version %q.", version, master)
	}
	return version, core.Reply{}
}
