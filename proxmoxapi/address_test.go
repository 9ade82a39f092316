package proxmoxapi

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"pve":                            "https://pve:8006/api2/json",
		" pve.example.com:443\n":         "https://pve.example.com:443/api2/json",
		"https://192.0.2.10":             "https://192.0.2.10:8006/api2/json https://192.0.2.10:443/api2/json",
		"HTTPS://pve:8007/":              "https://pve:8007/api2/json",
		"pve/api2/json/":                 "https://pve:8006/api2/json",
		"https://pve//api2/json/version": "https://pve:8006/api2/json https://pve:443/api2/json",
		"https://pve/api2/extjs":         "https://pve:8006/api2/json https://pve:443/api2/json",
		"https://gw:443/lab/api2/json":   "https://gw:443/lab/api2/json",
		"https://pve/pve-docs/x.html":    "https://pve:8006/api2/json https://pve:443/api2/json",
		"https://pve/?console=kvm":       "https://pve:8006/api2/json https://pve:443/api2/json",
		"https://pve#v1:0:=qemu%2F1:4::": "https://pve:8006/api2/json https://pve:443/api2/json",
		"2001:db8::8006":                 "https://[2001:db8::8006]:8006/api2/json",
		"[2001:db8::1]":                  "https://[2001:db8::1]:8006/api2/json",
		"https://[2001:db8::1]:9/":       "https://[2001:db8::1]:9/api2/json",
		"[fe80::1%25eth0]":               "https://[fe80::1%25eth0]:8006/api2/json",
		"http://127.0.0.1:8080":          "http://127.0.0.1:8080/api2/json",
		"a, https://b:1/#v1,a,":          "https://a:8006/api2/json https://b:1/api2/json",
	} {
		roots, err := parseAddresses(address, 0, 8006)
		var got []string
		for _, root := range roots {
			got = append(got, root.String())
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gives %v, %v; want %s", address, got, err, want)
		}
	}
}

func TestBadAddresses(t *testing.T) {
	for address, want := range map[string]string{
		" , ":                          "is empty",
		"https://":                     "host name",
		"pve1 pve2":                    "host name",
		"pve:0":                        "port",
		"pve:65536":                    "port",
		"https:/pve":                   "port",
		"[::1":                         "[IPv6]:port",
		"http://pve:8006":              "https://",
		"ssh://localhost":              "https://",
		"https://root:hunter2,#x@pve/": "credentials",
		"pve:x/?password=hunter2":      "port",
	} {
		_, err := parseAddresses(address, 0, 8006)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want an error that says %q and shows no password", address, err, want)
		}
	}
}

func TestEveryAcceptedAddressIsAURLOfTheAPI(t *testing.T) {
	pieces := []string{"https://", "pve", ".", ":", "8006", "/", "api2", "[", "]", "::1", "#", ",", " ", "%", "x"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var address strings.Builder
		for range 1 + random.IntN(7) {
			address.WriteString(pieces[random.IntN(len(pieces))])
		}
		roots, _ := parseAddresses(address.String(), 0, 8006)
		for _, root := range roots {
			parsed, err := url.Parse(root.String())
			if err != nil || parsed.Port() == "" || !strings.HasSuffix(parsed.Path, apiRoot) {
				t.Fatalf("%q gives %q, %v", &address, &root, err)
			}
		}
	}
}
