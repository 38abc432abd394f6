package plan

import (
	"strings"
	"testing"
)

func TestPrinterDescribesAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"*": "*", "Storage": "Storage", "0.0.0.0/0": "0.0.0.0/0", "::/0": "::/0",
		"192.0.2.7":                              "a public /32",
		"10.0.0.0/8, 172.16.0.0/12, 192.168.0.1": "3 private ranges",
		"10.0.0.0/8, 192.0.2.7, 192.0.2.9":       "a private /8 and 2 public ranges",
		"0.0.0.0/1":                              "a partly public /1",
		"2001:db8::/64":                          "a public IPv6 /64",
		"192.0.2.777":                            "unreadable text",
	} {
		addresses, _ := ParseAddresses(text)
		if got := (Printer{}).side(addresses); got != want {
			t.Errorf("%s is described as %q, want %q", text, got, want)
		}
	}
}

func TestPrinterHidesAddressesInText(t *testing.T) {
	const text = "At 12:30:05, 192.0.2.7/32, 2001:db8::1 and 2001:db8:0:0:0:0:0:1 overlap 0.0.0.0/0."
	const want = "At 12:30:05, (address)/32, (address) and (address) overlap 0.0.0.0/0."
	if got := (Printer{}).Text(text); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	_, err := ParseAddresses("192.0.2.7/24", "192.0.2")
	hidden, shown := Printer{}.Error(err), Printer{ShowAddresses: true}.Error(err)
	if strings.Contains(hidden, "192") || !strings.Contains(shown, "write 192.0.2.0/24") {
		t.Errorf("hidden: %s\nshown: %s", hidden, shown)
	}
}
