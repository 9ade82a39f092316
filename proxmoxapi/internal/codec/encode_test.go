package codec

import (
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPathValuesAreEscaped(t *testing.T) {
	for _, tc := range []struct {
		route string
		value any
		want  string
	}{
		{"/qemu/{vmid}/config", int64(999999999), "/qemu/999999999/config"},
		{"/content/{volume}", "local:iso/a+b.iso", "/content/local:iso%2Fa+b.iso"},
		{"/ipset/{cidr}", "10.0.0.0/24", "/ipset/10.0.0.0%2F24"},
		{"/users/{userid}", "a?b#c%2F@pve", "/users/a%3Fb%23c%252F@pve"},
		{"/tasks/{upid}/log", "UPID:n:1:", "/tasks/UPID:n:1:/log"},
		{"/pools/{poolid}", "{poolid}", "/pools/%7Bpoolid%7D"},
	} {
		req, err := NewRequest("GET", tc.route, nil, tc.value)
		if err != nil || req.Path != tc.want {
			t.Errorf("%s with %v = %q, %v; want %q", tc.route, tc.value, req.Path, err, tc.want)
		}
	}
}

func TestPathValuesThatChangeTheRouteAreNotSent(t *testing.T) {
	for name, values := range map[string][]string{
		"snapname": {"", ".", "..", "/", "a/rollback", "a b", "a\n", "\x00"},
		"volume":   {"", "/", "/etc/passwd", "local:iso//a", "local:iso/../a", "local:iso/", "local:iso/a b.iso"},
		"cidr":     {"10.0.0.0/", "./24"},
		"poolid":   {"parent/child"},
	} {
		for _, value := range values {
			if _, err := NewRequest("DELETE", "/x/{"+name+"}", nil, value); err == nil || !strings.Contains(err.Error(), ": "+name+` "`) {
				t.Errorf("%s %q: error %v; want one that names it", name, value, err)
			}
		}
	}
}

func TestParamsInWireForm(t *testing.T) {
	req, err := NewRequest("PUT", "/x", []sampleParams{{
		Name:    new(""),
		Force:   new(false),
		Limit:   new(1e21),
		Command: []string{"ls"},
		Net:     map[int]sampleNIC{0: {Model: "virtio", Rate: new(1e-7)}, 31: {Model: "e1000", MAC: "AA:BB", Firewall: new(true)}},
		Prune:   &sampleRetention{KeepLast: new(int64(1_000_000))},
		Keys:    new("ssh-ed25519 AB+/= me@host\n"),
		Input:   new("é\xff"),
		Extra:   url.Values{"newer": {"a", "b"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	want := url.Values{
		"pos":     {"0"},
		"name":    {""},
		"force":   {"0"},
		"limit":   {"1000000000000000000000"},
		"command": {"ls"},
		"net0":    {"virtio,rate=0.0000001"},
		"net31":   {"e1000=AA:BB,firewall=1"},
		"prune":   {"keep-last=1000000"},
		"sshkeys": {"ssh-ed25519%20AB%2B%2F%3D%20me%40host%0A"},
		"input":   {"Ã©ÿ"},
		"newer":   {"a", "b"},
	}
	if diff := cmp.Diff(want, req.Params); diff != "" {
		t.Errorf("params (-want +got):\n%s", diff)
	}
	if !slices.Equal(req.Arrays, []string{"command"}) {
		t.Errorf("Arrays = %q, want command", req.Arrays)
	}
}

func TestUnsetParamsStayOffTheWire(t *testing.T) {
	for want, params := range map[string]any{"pos=0": sampleParams{}, "": []sampleParams(nil)} {
		req, err := NewRequest("PUT", "/x", params)
		if got := req.Params.Encode(); err != nil || got != want || req.Arrays != nil {
			t.Errorf("%#v gives %q, arrays %q, %v; want %q", params, got, req.Arrays, err, want)
		}
	}
}

func TestParamsThatCannotBeSent(t *testing.T) {
	const secret = "hunter2"
	nic := func(n sampleNIC) sampleParams { return sampleParams{Net: map[int]sampleNIC{2: n}} }
	for _, tc := range []struct {
		params any
		want   string
	}{
		{[]sampleParams{{}, {}}, "set all parameters in one"},
		{sampleParams{Limit: new(math.NaN())}, "parameter limit: NaN"},
		{sampleParams{Name: new(secret + "\xff")}, "parameter name: the text is not valid UTF-8"},
		{sampleParams{Net: map[int]sampleNIC{-1: {}}}, "parameter net-1: the index is negative"},
		{sampleParams{Extra: url.Values{"pos": {"1"}}}, "parameter pos is set both"},
		{nic(sampleNIC{Bridge: new(secret + ",tag=5")}), `parameter net2: the value of "bridge" holds a comma`},
		{nic(sampleNIC{Model: secret + "\nhookscript: x"}), `the value of "model" holds a comma or a line break`},
		{nic(sampleNIC{Extra: map[string]string{"a=1,tag": secret}}), `the key "a=1,tag"`},
		{nic(sampleNIC{Extra: map[string]string{"": "tag=" + secret}}), "the unnamed value"},
	} {
		_, err := NewRequest("PUT", "/x", tc.params)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("error = %v; want %q, without the value", err, tc.want)
		}
	}
}
