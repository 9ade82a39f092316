package proxmoxapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestATransportOfOnesOwn(t *testing.T) {
	node := serve(t, answerOK)
	if _, err := lo.Must(proxmoxapi.New(node.URL, proxmoxapi.WithHTTPClient(node.Client()))).Do(t.Context(), aWrite); err != nil {
		t.Error(err)
	}
	for _, options := range [][]proxmoxapi.Option{nil, {proxmoxapi.WithTransport(&http.Transport{})}} {
		if _, err := lo.Must(proxmoxapi.New(node.URL, options...)).Do(t.Context(), aWrite); !errors.Is(err, proxmoxapi.ErrUntrustedCertificate) || errors.Is(err, proxmoxapi.ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
	}
	_, err := proxmoxapi.New(node.URL, proxmoxapi.WithHTTPClient(node.Client()), proxmoxapi.WithFingerprint(node.fingerprint()))
	wantErrorText(t, err, "decides on certificates")

	sent := 0
	silent := transportFunc(func(*http.Request) (*http.Response, error) { sent++; return nil, io.ErrUnexpectedEOF })
	_, err = lo.Must(proxmoxapi.New(node.URL, proxmoxapi.WithTransport(silent))).Do(t.Context(), aWrite)
	if wantSentinels(t, err, proxmoxapi.ErrOutcomeUnknown); sent != 1 {
		t.Errorf("a transport that reports no connection got the write %d times", sent)
	}
}

func TestASecondFactorIsAskedForOnceAndObservedNever(t *testing.T) {
	const challenge, ticket = "PVE:!tfa!%7B%7D:1::challenge", "PVE:root@pam:1::whole"
	node := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var login map[string]string
		_ = json.NewDecoder(r.Body).Decode(&login)
		switch {
		case login["password"] == "hunter2":
			fmt.Fprintf(w, `{"data":{"NeedTFA":1,"ticket":%q}}`, challenge)
		case login["password"] == ticket, login["password"] == "totp:123456" && login["tfa-challenge"] == challenge:
			fmt.Fprintf(w, `{"data":{"ticket":%q}}`, ticket)
		case r.Header.Get("Cookie") == "PVEAuthCookie="+ticket:
			answerOK(w, r)
		default:
			answer("401 wrong: "+login["password"], "")(w, r)
		}
	})
	var seen []string
	codes := []string{"654321", "123 456\n"}
	client := newClient(t, node.URL, proxmoxapi.WithPassword("root@pam", "hunter2"),
		proxmoxapi.WithSecondFactor(func(context.Context) (code string, _ error) { code, codes = codes[0], codes[1:]; return code, nil }),
		proxmoxapi.WithObserver(func(_ context.Context, try proxmoxapi.Try) {
			seen = append(seen, strings.TrimSpace(fmt.Sprint(try.Status, " ", try.Error)))
		}))
	_, err := client.Do(t.Context(), aRead)
	wantSentinels(t, err, proxmoxapi.ErrUnauthorized)
	for range 2 {
		lo.Must(client.Do(t.Context(), aRead))
		proxmoxapi.AgeTicket(client, 90*time.Minute)
	}
	if want := []string{"200", "401 POST /access/ticket: 401 wrong: [hidden]", "200", "200", "200", "200", "200"}; !slices.Equal(seen, want) {
		t.Errorf("observed %q, want %q", seen, want)
	}
}
