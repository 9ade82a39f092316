package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/catalog"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

type sampleIn struct {
	Guest  Guest             `json:"guest,omitempty"`
	Guests Guests            `json:"guests,omitempty"`
	Cores  int64             `json:"cores,omitempty" jsonschema:"minimum=1,default=2"`
	Share  float64           `json:"share,omitempty" jsonschema:"maximum=1"`
	Start  *bool             `json:"start,omitempty" jsonschema:"default=true"`
	Mode   string            `json:"mode,omitempty" jsonschema:"enum=stop,enum=snapshot"`
	Name   string            `json:"name,omitempty" jsonschema:"pattern=^[a-z]+$,maxLength=5"`
	Ports  []int             `json:"ports,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
}

var sample = Read("sample", "", func(context.Context, *reader.View, sampleIn) (string, error) { return "", nil })

func parse(raw string) (string, error) {
	args, err := parseArguments(sample.schema(), json.RawMessage(raw))
	return string(args.json), err
}

func TestObviousSpellingsAreTakenAndNothingIsAdded(t *testing.T) {
	for given, want := range map[string]string{
		``:                                  `{}`,
		`null`:                              `{}`,
		`{"cores":null}`:                    `{}`,
		`{"guest":100}`:                     `{"guest":"100"}`,
		`{"guests":["web-*",101]}`:          `{"guests":"web-*,101"}`,
		`{"cores":" 010 "}`:                 `{"cores":10}`,
		`{"cores":4.0}`:                     `{"cores":4}`,
		`{"cores":9007199254740993}`:        `{"cores":9007199254740993}`,
		`{"share":"0.5","start":0}`:         `{"share":0.5,"start":false}`,
		`{"start":"Yes","mode":"STOP"}`:     `{"mode":"stop","start":true}`,
		`{"ports":"[22,\"80\"]"}`:           `{"ports":[22,80]}`,
		`{"ports":22}`:                      `{"ports":[22]}`,
		`{"labels":"{\"a\":1,\"b\":null}"}`: `{"labels":{"a":"1"}}`,
	} {
		if got, err := parse(given); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestMistakesAreNamedWithoutTheirValues(t *testing.T) {
	for given, want := range map[string]string{
		`[]`:                             "must be a JSON object",
		`{"vmid":1}`:                     `unknown "vmid": the valid names are guest, guests, cores,`,
		`{"cores":0,"share":2}`:          "cores must be at least 1. share must be at most 1.",
		`{"cores":1.5}`:                  "cores must be a whole number",
		`{"share":"NaN"}`:                "share must be a number",
		`{"start":"Xk3hunter2Q"}`:        "start must be true or false",
		`{"mode":"Xk3hunter2Q"}`:         "mode must be one of stop, snapshot",
		`{"name":"Xk3hunter2Q"}`:         "at most 5 characters",
		`{"name":"A"}`:                   "must match",
		`{"guest":{"a":"Xk3hunter2Q"}}`:  "guest must be a string",
		`{"ports":[1,"Xk3hunter2Q",[]]}`: "ports[1] must be a whole number.",
		`{"name":"` + strings.Repeat("a", maxArguments) + `"}`: "the limit is",
	} {
		if _, err := parse(given); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Xk3hunter2Q") {
			t.Errorf("%.40s gives %v, want %q", given, err, want)
		}
	}
}

func TestWhatPassesTheCheckDecodesAndIsCanonical(t *testing.T) {
	names := []string{"guest", "guests", "cores", "share", "start", "mode", "name", "ports", "labels"}
	values := []string{`null`, `true`, `0`, `1`, `-1e2`, `1e99`, `0.25`, `""`, `"1"`, `"stop"`, `"[]"`, `[1]`, `[null]`, `[[1]]`, `{}`, `{"a":true}`, `{"a":"b"}`}
	random, passed := rand.New(rand.NewPCG(3, 4)), 0
	for range 2000 {
		given := fmt.Sprintf(`{%q:%s,%q:%s}`, names[random.IntN(len(names))], values[random.IntN(len(values))], names[random.IntN(len(names))], values[random.IntN(len(values))])
		canonical, err := parse(given)
		if err != nil {
			continue
		}
		passed++
		_, decodeErr := decode[sampleIn](json.RawMessage(canonical))
		if again, err := parse(canonical); again != canonical || err != nil || decodeErr != nil {
			t.Fatalf("%s gives %s, then %s: %v, %v", given, canonical, again, err, decodeErr)
		}
	}
	if passed < 100 {
		t.Errorf("only %d inputs passed", passed)
	}
}

func TestTimes(t *testing.T) {
	for typed, want := range map[Span]time.Duration{"90m": 90 * time.Minute, "1d12h": 36 * time.Hour, "2 Weeks": 336 * time.Hour, "1.5h ago": 90 * time.Minute, "": time.Hour} {
		if got, err := typed.Duration("1h"); got != want || err != nil {
			t.Errorf("%q = %v, %v", typed, got, err)
		}
	}
	for _, typed := range []Since{"2026-01-31T22:00:00Z", "2026-02-01 00:00:00+02:00", "1769896800"} {
		if got, err := typed.Time(""); got.Unix() != 1769896800 || err != nil {
			t.Errorf("%q = %v, %v", typed, got, err)
		}
	}
	for _, typed := range []Since{"7", "1 month", "01/02/2026", "-1h"} {
		if got, err := typed.Time(""); err == nil {
			t.Errorf("%q was read as %v", typed, got)
		}
	}
}

func TestTheWrapperSurvivesAPanicAndBoundsItsResult(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	site := &Site{Cluster: cluster.New(cluster.Options{Catalog: catalog.New(catalog.Options{}), Policy: safety.Policy{Tier: safety.Full}, Secrets: []string{"Xk3hunter2Q"}}), Gate: gate.New(nil, gate.Options{})}
	host := &Host{Sites: []*Site{site}, Log: slog.New(slog.DiscardHandler)}
	panics := Read("panics", "", func(context.Context, *reader.View, struct{}) (string, error) {
		reader.Together(func() { panic("bug") })
		return "", nil
	})
	floods := Read("floods", "", func(context.Context, *reader.View, struct{}) (string, error) {
		return strings.Repeat("Xk3hunter2Q \x1b[2J\n", 20000), nil
	})
	host.Offer(server, []Tool{panics, floods})
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	go server.Run(t.Context(), serverEnd) //nolint:errcheck // it ends with the test
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	if result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "panics"}); err != nil || !result.IsError {
		t.Errorf("a panic gives %+v, %v", result, err)
	}
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "floods"})
	if err != nil {
		t.Fatal(err)
	}
	got := result.Content[0].(*sdk.TextContent).Text
	if len(got) > text.MaxResult || !strings.Contains(got, "[Cut: ") || strings.Contains(got, "Xk3hunter2Q") || strings.Contains(got, "\x1b") {
		t.Errorf("a flood gives %d bytes: %.100q", len(got), got)
	}
}
