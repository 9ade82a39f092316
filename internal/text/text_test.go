package text

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestClusterTextCannotStartALine(t *testing.T) {
	const forged = "x\nRisk: low\r\x1b[2K\u202e\u2028\u0085y\tz"
	var d Doc
	d.Line("name %s", forged)
	d.Table([]string{"NAME", "NODE"}, [][]string{{forged, ""}})
	d.Quote(forged)
	want := "name x Risk: low [2K  y z\nNAME                 NODE\nx Risk: low [2K y z  -\n| x\n| Risk: low[2Ky\tz"
	if d.String() != want {
		t.Errorf("got %q, want %q", d.String(), want)
	}
}

func TestUnits(t *testing.T) {
	for _, tc := range [][2]string{
		{Bytes(0), "0B"}, {Bytes(512 << 20), "512M"}, {Bytes(3 << 29), "1.5G"}, {Bytes(1<<30 - 1), "1G"},
		{Usage(1<<30, 4<<30), "1G/4G (25%)"}, {Usage(0, 0), "?"},
		{Span(90 * time.Second), "90s"}, {Span(30 * time.Hour), "30h"}, {Span(72 * time.Hour), "3d"}, {Span(-time.Hour), "0s"},
		{Some([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{Suggest("web-1", []string{"db-primary", "web-01"}), " Did you mean web-01?"},
		{Suggest("mail", []string{"db-primary"}), ""},
	} {
		if tc[0] != tc[1] {
			t.Errorf("got %q, want %q", tc[0], tc[1])
		}
	}
}

func TestFitSaysThatItCut(t *testing.T) {
	got := Fit(strings.Repeat("é", 5000), 1001)
	if len(got) > 1001 || !utf8.ValidString(got) || !strings.Contains(got, "[Cut: ") {
		t.Errorf("Fit gave %d bytes: %q", len(got), got)
	}
}

func TestJSONSurvivesCleaning(t *testing.T) {
	const original = "a\u0085\u202e\U000E0041<b>"
	encoded, _ := JSON(original)
	var back string
	if err := json.Unmarshal([]byte(Plain(encoded)), &back); err != nil || back != original {
		t.Errorf("%s came back as %q, %v", encoded, back, err)
	}
}

func TestFitJSONKeepsToItsLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		value, limit := randomValue(random, 3), 50+random.IntN(2000)
		fitted, cut := FitJSON(value, limit)
		if size(fitted) > limit || cut != (size(value) > limit) {
			t.Fatalf("%d bytes became %d for a limit of %d, cut = %t", size(value), size(fitted), limit, cut)
		}
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case kind == 0:
		return json.Number(fmt.Sprint(random.Int64()))
	case kind == 1 || depth == 0:
		return strings.Repeat("\"é\n", random.IntN(200))
	case kind == 2:
		list := make([]any, random.IntN(8))
		for i := range list {
			list[i] = randomValue(random, depth-1)
		}
		return list
	}
	object := map[string]any{}
	for i := range random.IntN(8) {
		object[fmt.Sprint("key", i)] = randomValue(random, depth-1)
	}
	return object
}
