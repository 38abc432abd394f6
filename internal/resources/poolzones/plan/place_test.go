package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

func offers(name string, zones ...string) []Offer {
	var all []Offer
	for _, zone := range zones {
		all = append(all, Offer{Name: name, Zone: zone})
	}
	return all
}

func eastCatalog() Catalog {
	return Catalog{
		Region: "us-east1",
		Zones:  []string{"us-east1-d", "us-east1-b", "us-east1-c"},
		MachineTypes: slices.Concat(
			offers("e2-standard-4", "us-east1-d", "us-east1-c", "us-east1-b", "us-west1-a"),
			offers("n1-standard-8", "us-east1-b", "us-east1-c"),
			offers("n1-ultramem-40", "us-east1-d"),
			offers("n1-megamem-96", "asia-east1-a", "us-west1-b"),
			offers("n2-standard-2", "us-east1-b"),
			offers("n2d-standard-2", "us-east1-c"),
			[]Offer{
				{
					"f1-micro", "us-east1-b", "DEPRECATED",
				}, {"f1-micro", "us-east1-c", "OBSOLETE"}, {"f1-micro", "us-east1-d", "DELETED"},
			},
		),
		AcceleratorTypes: slices.Concat(offers("nvidia-tesla-t4", "us-east1-c", "us-east1-d"),
			offers("nvidia-l4", "us-west1-a")),
	}
}

func describe(placed map[string][]string, problems finding.List) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(placed)) {
		lines = append(lines, list(placed[name]))
	}
	for _, problem := range problems {
		lines = append(lines, fmt.Sprintf("%s: %s", problem.At[2].String()[1:], problem.Detail))
	}
	return strings.Join(lines, "\n")
}

func TestPlace(t *testing.T) {
	for name, test := range map[string]struct {
		pool Pool
		want string
	}{
		"everywhere": {Pool{MachineType: "e2-standard-4"}, "us-east1-b, us-east1-c, us-east1-d"},
		"some zones": {Pool{MachineType: "n1-standard-8"}, "us-east1-b, us-east1-c"},
		"accelerator narrows": {
			Pool{MachineType: "n1-standard-8", AcceleratorType: "nvidia-tesla-t4"}, "us-east1-c",
		},
		"asked zones are kept": {
			Pool{MachineType: "e2-standard-4", Zones: []string{"us-east1-d", "us-east1-b"}}, "us-east1-b, us-east1-d",
		},
		"empty values are absent": {
			Pool{MachineType: "n2-standard-2", AcceleratorType: " ", Zones: []string{}}, "us-east1-b",
		},
		"deprecated works, obsolete fails": {Pool{MachineType: "f1-micro"}, "us-east1-b"},
		"custom goes by its family":        {Pool{MachineType: "n2-custom-6-20480-ext"}, "us-east1-b"},
		"bare custom is N1, and not M1":    {Pool{MachineType: "custom-4-8192"}, "us-east1-b, us-east1-c"},
		"shared-core custom": {
			Pool{MachineType: "e2-custom-medium-4096"}, "us-east1-b, us-east1-c, us-east1-d",
		},
		"as people type it": {
			Pool{
				" N1-Standard-8\n", "zones/us-east1-c/acceleratorTypes/NVIDIA-Tesla-T4", []string{
					"US-EAST1-C ", "https://www.googleapis.com/compute/v1/projects/p/zones/us-east1-c",
				},
			},
			"us-east1-c",
		},
		"only in other regions": {
			Pool{MachineType: "n1-megamem-96"},
			"machine_type: No zone of us-east1 offers machine type n1-megamem-96. It is in us-west1-b, asia-east1-a. Choose " +
				"another type or region.",
		},
		"a prefix of a real name": {
			Pool{MachineType: "n1-ultramem-4"},
			"machine_type: No zone of us-east1, or of any other region, offers machine type n1-ultramem-4 to this project. " +
				"Check its spelling.",
		},
		"unknown family and absent accelerator": {
			Pool{MachineType: "n9-custom-2-4096", AcceleratorType: "nvidia-l4"},
			"machine_type: No zone of us-east1, or of any other region, offers machine type n9-custom-2-4096 (family n9) to " +
				"this project. Check its spelling.\n" +
				"accelerator_type: No zone of us-east1 offers accelerator type nvidia-l4. It is in us-west1-a. Choose another " +
				"type or region.",
		},
		"never together": {
			Pool{MachineType: "n2-standard-2", AcceleratorType: "nvidia-tesla-t4"},
			"accelerator_type: No zone of us-east1 offers both machine type n2-standard-2, which is in us-east1-b, and " +
				"accelerator type nvidia-tesla-t4, which is in us-east1-c, us-east1-d. Change one of them, or the region.",
		},
		"asked zones lack a type each": {
			Pool{"n1-standard-8", "nvidia-tesla-t4", []string{"us-east1-b", "us-east1-c", "us-east1-d"}},
			"zones: There is no machine type n1-standard-8 in us-east1-d. This pool can run in us-east1-c: choose among " +
				"those, or leave zones out.\n" +
				"zones: There is no accelerator type nvidia-tesla-t4 in us-east1-b. This pool can run in us-east1-c: choose " +
				"among those, or leave zones out.",
		},
		"zones outside the region": {
			Pool{MachineType: "e2-standard-4", Zones: []string{"us-east1-a", "us-west1-a"}},
			"zones: us-east1 has no zone us-east1-a, us-west1-a. Its zones are us-east1-b, us-east1-c, us-east1-d.",
		},
		"bad names": {
			Pool{"", "a|b", []string{"us-east1-b,us-east1-c", strings.Repeat("z", 64)}},
			"machine_type: No machine type is given: write a name such as n2-standard-4.\n" +
				`accelerator_type: "a|b" is no accelerator type: write one name of letters, digits and hyphens, ` +
				`such as nvidia-tesla-t4.` + "\n" +
				`zones: "us-east1-b,us-east1-c" is no zone: write one name of letters, digits and hyphens, such ` +
				`as us-central1-a.` + "\n" +
				"zones: The zone has 64 characters, and a name has at most 63.",
		},
		"custom without memory": {
			Pool{MachineType: "n2-custom-4"},
			`machine_type: "n2-custom-4" is not a custom machine type: write FAMILY-custom-CPUS-MB, such as n2-custom-4-8192.`,
		},
		"shared cores outside E2": {
			Pool{MachineType: "n2-custom-small-2048"},
			`machine_type: "n2-custom-small-2048" is not a custom machine type: write FAMILY-custom-CPUS-MB, ` +
				`such as n2-custom-4-8192.`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := describe(Place(map[string]Pool{"pool": test.pool}, eastCatalog()))
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPlaceGivesAnAIZoneOnlyToAPoolThatAsks(t *testing.T) {
	const ai = "us-east1-ai1b"
	for _, listed := range [][]string{nil, {ai}} {
		catalog := eastCatalog()
		catalog.Zones = append(catalog.Zones, listed...)
		catalog.MachineTypes = slices.Concat(catalog.MachineTypes, offers("n2-standard-2", ai),
			offers("a4-highgpu-8g", ai, "us-west1-ai1a"))
		got := describe(Place(map[string]Pool{
			"1": {MachineType: "n2-standard-2"},
			"2": {MachineType: "n2-standard-2", Zones: []string{ai, "us-east1-b"}},
			"3": {MachineType: "a4-highgpu-8g"},
		}, catalog))
		const want = "us-east1-b\nus-east1-ai1b, us-east1-b\n" +
			"zones: In us-east1 this pool can run only in the AI zone us-east1-ai1b, which no pool gets without asking. " +
			"Name it in zones."
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the region lists %v: %s", listed, diff)
		}
	}
}

func TestPlaceShortensALongListOfOtherZones(t *testing.T) {
	catalog := eastCatalog()
	for i := range 20 {
		catalog.MachineTypes = append(catalog.MachineTypes, offers("c3-standard-4", fmt.Sprintf("europe-west%d-a", i))...)
	}
	got := describe(Place(map[string]Pool{"pool": {MachineType: "c3-standard-4"}}, catalog))
	if strings.Count(got, "europe-") != 8 || !strings.Contains(got, "and 12 more") {
		t.Error(got)
	}
}

func TestLookupsAskOnceForEachType(t *testing.T) {
	pools := map[string]Pool{
		"a":   {MachineType: "n2-custom-2-4096", AcceleratorType: "nvidia-l4"},
		"b":   {MachineType: "n2-custom-8-8192", AcceleratorType: "NVIDIA-L4"},
		"c":   {MachineType: "e2-medium"},
		"d":   {MachineType: "E2-medium "},
		"bad": {MachineType: ".*"},
	}
	want := Query{[]string{"e2-medium", "n2-standard-[0-9]+"}, []string{"nvidia-l4"}}
	query, problems := Lookups(pools)
	if diff := cmp.Diff(want, query); diff != "" {
		t.Error(diff)
	}
	if len(problems) != 1 || problems[0].At.String() != `pools["bad"].machine_type` {
		t.Errorf("problems = %v, want one for the pool bad", problems)
	}
}

func TestParseRegion(t *testing.T) {
	for text, want := range map[string]string{
		"US-East1\n":                  "us-east1",
		"projects/p/regions/us-east1": "us-east1",
		"us-east1-b": `"us-east1-b" is a zone: give its region, us-east1, and put the ` +
			`zone in each pool's zones`,
		"../x": `"../x" is no region: write one name of letters, digits and ` +
			`hyphens, such as us-central1`,
	} {
		got, err := ParseRegion(text)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("ParseRegion(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestParseProject(t *testing.T) {
	for text, want := range map[string]string{
		" Shop ": "shop", "projects/123": "123", "example.com:shop": "example.com:shop", "My Shop": "", "..": "",
		"shop/zones/z": "", "": "",
	} {
		if got, err := ParseProject(text); got != want || (err == nil) == (want == "") {
			t.Errorf("ParseProject(%q) = %q, %v, want %q", text, got, err, want)
		}
	}
}

// A pool is placed exactly when trying each zone by hand finds room for it.
func TestPlaceAgreesWithTryingEveryZone(t *testing.T) {
	region := []string{"r-a", "r-b", "r-c", "r-d"}
	world := append([]string{"s-a"}, region...)
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func(zones []string) []string {
			return slices.DeleteFunc(slices.Clone(zones), func(string) bool { return random.IntN(3) == 0 })
		}
		machine, accelerator := some(world), some(world)
		pool := Pool{MachineType: "m", AcceleratorType: []string{"", "g"}[random.IntN(2)]}
		if random.IntN(2) == 0 {
			pool.Zones = some(some(world))
		}

		var want []string
		for _, zone := range region {
			if slices.Contains(machine, zone) && (pool.AcceleratorType == "" || slices.Contains(accelerator, zone)) &&
				(len(pool.Zones) == 0 || slices.Contains(pool.Zones, zone)) {
				want = append(want, zone)
			}
		}
		if len(want) < len(pool.Zones) {
			want = nil
		}

		placed, problems := Place(map[string]Pool{"p": pool}, Catalog{
			"r", region, offers("m", machine...), offers("g", accelerator...),
		})
		if !slices.Equal(placed["p"], want) || (len(problems) == 0) == (want == nil) {
			t.Fatalf("seed %d: %+v got %v and %v, want %v", seed, pool, placed, problems, want)
		}
	}
}

// Whatever is accepted goes into a quoted filter, and must stay one name or one family there.
func FuzzMachineType(f *testing.F) {
	for _, seed := range []string{
		"n2-standard-4", "custom-2-4096-ext", "e2-custom-micro-1024", `a" OR name = "b`, "zones/z/machineTypes/x",
	} {
		f.Add(seed)
	}
	harmless := regexp.MustCompile(`^[a-z0-9-]+(-\[0-9\]\+)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseMachineType(text); err == nil && !harmless.MatchString(parsed.pattern) {
			t.Errorf("%q gave the pattern %q", text, parsed.pattern)
		}
	})
}
