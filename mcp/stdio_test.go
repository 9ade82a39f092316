package mcp_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
)

func TestALineThatCannotBeTakenGetsAnErrorAndTheServerGoesOn(t *testing.T) {
	c := mcptest.Dial(t, twoGuests(t), mcptest.Setup{})
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	ended := make(chan error)
	go func() { ended <- c.Server.ServeStdio(t.Context(), stdin, stdout) }()
	answers, huge := bufio.NewReader(fromServer), strings.Repeat("x", 5<<20)
	for _, tc := range [][2]string{
		{"\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}` + "\r", `"id":1,"result"`},
		{"\n \nhello", `"id":null,"error":{"code":-32700`},
		{`{"jsonrpc":"2.0","id":2,"method":`, `"id":2,"error":{"code":-32700`},
		{`{"jsonrpc":"2.0","id":"a\`, `"id":null,"error"`},
		{`{"id":"three"}`, `"id":"three","error":{"code":-32600`},
		{`[{"jsonrpc":"2.0","id":4,"method":"ping"}]`, "not a batch"},
		{"null", "-32600"},
		{`{"jsonrpc":"2.0","id":5,"method":"ping","params":{"x":"` + huge + `"}}`, `"id":5,"error":{"code":-32600,"message":"the message is longer than the limit of 4 MiB`},
		{`{"method":"ping","params":{"x":"` + huge + `"},"jsonrpc":"2.0","id":6}`, `"id":6,"error"`},
		{`{"jsonrpc":"2.0","id":7,"method":"ping"}`, `"id":7,"result"`},
	} {
		go fmt.Fprintln(toServer, tc[0])
		answer, err := answers.ReadString('\n')
		if mcptest.Contains(t, answer, tc[1]); err != nil || !json.Valid([]byte(answer)) {
			t.Fatalf("%.80s: %q, %v", tc[0], answer, err)
		}
	}
	if err := errors.Join(toServer.Close(), <-ended); err != nil {
		t.Error(err)
	}
	c.Fails("guest_power", startBoth, "shutting down")
}
