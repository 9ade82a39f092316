package codec

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPropertyStrings(t *testing.T) {
	for _, tc := range []struct {
		text      string
		want      sampleNIC
		rewritten string // if it differs from text
	}{
		{text: "virtio=AA:BB,bridge=vmbr0,tag=20", want: sampleNIC{Model: "virtio", MAC: "AA:BB", Bridge: new("vmbr0"), Tag: new(int64(20))}},
		{text: "virtio,firewall=0", want: sampleNIC{Model: "virtio", Firewall: new(false)}},
		{text: "rtl8139,macaddr=AA", want: sampleNIC{Model: "rtl8139", MAC: "AA"}},
		{text: "model=a=b", want: sampleNIC{Model: "a=b"}},
		{text: "future=AA,queues=4", want: sampleNIC{Extra: map[string]string{"future": "AA", "queues": "4"}}},
		{text: "bridge=,tag=N/A", want: sampleNIC{Extra: map[string]string{"bridge": "", "tag": "N/A"}}},
		{"firewall=on,,model=e1000, ", sampleNIC{Model: "e1000", Firewall: new(true)}, "e1000,firewall=1"},
		{"vlan=7,rate=1e-7", sampleNIC{Tag: new(int64(7)), Rate: new(1e-7)}, "rate=0.0000001,tag=7"},
	} {
		var got sampleNIC
		if err := UnmarshalProperty([]byte(tc.text), &got); err != nil {
			t.Errorf("%q: %v", tc.text, err)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", tc.text, diff)
		}
		if tc.rewritten == "" {
			tc.rewritten = tc.text
		}
		if text, err := MarshalProperty(got); string(text) != tc.rewritten || err != nil {
			t.Errorf("%q is written as %q, %v; want %q", tc.text, text, err, tc.rewritten)
		}
	}
}

func TestAmbiguousPropertyStringsAreRefused(t *testing.T) {
	for _, text := range []string{"tag=1,tag=2", "tag=1,vlan=2", "virtio,e1000", "virtio=AA,model=e1000", "=1", "bridge=a\nb"} {
		nic := sampleNIC{Model: "kept"}
		if err := UnmarshalProperty([]byte(text), &nic); err == nil || nic.Model != "kept" {
			t.Errorf("%q gives %+v, %v; want an error and no change", text, nic, err)
		}
	}
}

func TestUnknownKeysSurviveReadChangeWrite(t *testing.T) {
	var nic sampleNIC
	if err := UnmarshalProperty([]byte("virtio=AA,future=x;y,tag=odd,bridge=vmbr0"), &nic); err != nil {
		t.Fatal(err)
	}
	nic.Tag, nic.Bridge = new(int64(20)), nil
	if got, want := PropertyString(nic), "virtio=AA,future=x;y,tag=20"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	var retention sampleRetention // has no default key
	if err := UnmarshalProperty([]byte("keep-last=1,bare"), &retention); err != nil || PropertyString(retention) != "bare,keep-last=1" {
		t.Errorf("got %q, %v; want the unnamed value kept", PropertyString(retention), err)
	}
}

func TestRandomPropertyStringsRoundTrip(t *testing.T) {
	pieces := strings.Split("virtio e1000 model macaddr tag vlan rate firewall x = = = , , , 1 0 1e3 .5 on ; é \t", " ")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text strings.Builder
		for range random.IntN(10) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkPropertyRoundTrip(t, text.String())
	}
}

func FuzzPropertyString(f *testing.F) {
	for _, seed := range []string{"virtio=AA:BB,bridge=vmbr0,tag=20,rate=1.5", "model=a=b,vlan=1e3,,x=", "e1000,firewall=yes"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkPropertyRoundTrip(t, text)

		// Whatever a field holds, it is refused or arrives as that field alone.
		nic := sampleNIC{Model: text, Extra: map[string]string{"x": text}}
		if written, err := MarshalProperty(nic); err == nil {
			var read sampleNIC
			if err := UnmarshalProperty(written, &read); err != nil || !cmp.Equal(nic, read) {
				t.Errorf("%+v is written as %q and read as %+v, %v", nic, written, read, err)
			}
		}
	})
}

// checkPropertyRoundTrip holds that what can be read can be written, and then
// reads the same.
func checkPropertyRoundTrip(t *testing.T, text string) {
	t.Helper()
	var first, second sampleNIC
	if UnmarshalProperty([]byte(text), &first) != nil {
		return
	}
	written, err := MarshalProperty(first)
	if err == nil {
		err = UnmarshalProperty(written, &second)
	}
	if err != nil || !cmp.Equal(first, second) {
		t.Fatalf("%q is read as %+v, written as %q and read again as %+v, %v", text, first, written, second, err)
	}
}
