package mcp_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// A tab is a browser that was given a page's link.
type tab struct {
	t         *testing.T
	client    *http.Client
	link, url string
	html      string
}

// withBrowser returns a setup whose approval pages go to use.
func withBrowser(t *testing.T, setup mcptest.Setup, use func(*tab)) mcptest.Setup {
	setup.Hooks.OpenPage = func(link string) error {
		b := &tab{t: t, client: &http.Client{Jar: lo.Must(cookiejar.New(nil))}, link: link}
		b.url = b.send(http.MethodGet, link, nil, nil).URL
		use(b)
		return nil
	}
	return setup
}

type reply struct {
	StatusCode int // 0 if nothing answered
	Header     http.Header
	URL        string // after any redirect
}

// send keeps the body of a page in html.
func (b *tab) send(method, address string, form url.Values, headers map[string]string) reply {
	req := lo.Must(http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(form.Encode())))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for name, value := range headers {
		req.Header.Set(name, value)
	}
	req.Host = cmp.Or(headers["Host"], req.Host)
	got, err := b.client.Do(req)
	if err != nil {
		return reply{}
	}
	defer got.Body.Close()
	if body, _ := io.ReadAll(got.Body); method == http.MethodGet && got.StatusCode == http.StatusOK {
		b.html = string(body)
	}
	return reply{got.StatusCode, got.Header, got.Request.URL.String()}
}

func (b *tab) form(decision string) url.Values {
	return url.Values{"token": {regexp.MustCompile(`name="token" value="(\w+)"`).FindStringSubmatch(b.html)[1]}, "decision": {decision}}
}

func (b *tab) click(decision string) int {
	return b.send(http.MethodPost, b.url, b.form(decision), nil).StatusCode
}

func TestWithNoSettingsAClientThatCannotAskWaitsForThePage(t *testing.T) {
	sim := twoGuests(t)
	var page *tab
	c := mcptest.Dial(t, sim, withBrowser(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TOOLSETS": "core,mcps"}}, func(b *tab) {
		unchanged(t, sim)
		page = b
		b.click("approve")
	}))
	result := c.OK("guest_delete", deleteWiki, "Done")
	gone(t, sim, 100)
	mcptest.Contains(t, page.html, "Delete VM 100 (wiki) on pve1", "scsi0 32G", "it has no backup", "!http://", "!https://")
	seen := result + c.OK("change_list", nil, "approval: approval page") + c.Log() + filesIn(c.StateDir)
	mcptest.Contains(t, seen, "!"+path.Base(page.link), "!"+path.Base(page.url))
	eventually(t, "the page is no longer served", func() bool { return page.send(http.MethodGet, page.url, nil, nil).StatusCode == 0 })
}

func TestNothingThatTheModelSendsApproves(t *testing.T) {
	sim := twoGuests(t)
	var pages []*tab
	c := mcptest.Dial(t, sim, withBrowser(t, mcptest.Setup{Env: mcptest.Env{"PROXMOX_MCP_TOOLSETS": "all"}, Hooks: impatient}, func(b *tab) { pages = append(pages, b) }))
	plan := offered(t, c.Fails("guest_delete", deleteWiki, "on a page in the user's browser"))
	c.Fails("plan_apply", plan, "CONFIRMATION_REQUIRED")
	c.Fails("guest_delete", deleteWiki, plan["plan"].(string))
	for range 2 {
		c.OK("delete_vm", Args{"node": "pve1", "vmid": "101", "confirm": true}, "CONFIRMATION_REQUIRED")
		c.Fails("pve_qemu_delete", Args{"node": "pve1", "vmid": 101, "confirm": true}, "CONFIRMATION_REQUIRED")
	}
	if unchanged(t, sim); len(pages) != 1 {
		t.Fatalf("%d pages were opened", len(pages))
	}
	pages[0].click("approve")
	c.Call("plan_apply", plan)
	c.Server.Drain(t.Context())
	if gone(t, sim, 100); !sim.HasVM(101) {
		t.Error("the yes was taken for another plan")
	}
}

func TestADeclinedPlanOpensNoSecondPage(t *testing.T) {
	sim, opened := twoGuests(t), 0
	c := mcptest.Dial(t, sim, withBrowser(t, mcptest.Setup{}, func(b *tab) { opened++; b.click("decline") }))
	c.Fails("guest_delete", deleteWiki, "not approved")
	c.Fails("guest_delete", deleteWiki, "proxmox-mcp approve")
	c.Fails("guest_delete", Args{"guest": "db"}, "not approved")
	if unchanged(t, sim); opened != 2 {
		t.Errorf("%d pages were opened", opened)
	}
}

func TestThePageTakesOnlyItsOwnFormFromItsOwnBrowser(t *testing.T) {
	sim := twoGuests(t)
	var b *tab
	c := mcptest.Dial(t, sim, withBrowser(t, mcptest.Setup{Hooks: impatient}, func(opened *tab) { b = opened }))
	plan := offered(t, c.Fails("guest_delete", deleteWiki))
	stranger, yes := &tab{t: t, client: &http.Client{}}, b.form("approve")
	for name, reply := range map[string]reply{
		"no cookie":      stranger.send(http.MethodPost, b.url, yes, nil),
		"wrong cookie":   stranger.send(http.MethodPost, b.url, yes, map[string]string{"Cookie": "approval=guess"}),
		"reading":        stranger.send(http.MethodGet, b.url, nil, nil),
		"no token":       b.send(http.MethodPost, b.url, url.Values{"decision": {"approve"}}, nil),
		"another method": b.send(http.MethodPut, b.url, yes, nil),
		"another host":   b.send(http.MethodPost, b.url, yes, map[string]string{"Host": "rebound.example.com"}),
		"another origin": b.send(http.MethodPost, b.url, yes, map[string]string{"Origin": "https://other.example.com"}),
		"another site":   b.send(http.MethodPost, b.url, yes, map[string]string{"Sec-Fetch-Site": "same-site"}),
	} {
		if reply.StatusCode != http.StatusForbidden && reply.StatusCode != http.StatusNotFound {
			t.Errorf("%s: %d", name, reply.StatusCode)
		}
	}
	headers := b.send(http.MethodGet, b.url+"?"+yes.Encode(), nil, nil).Header
	mcptest.Contains(t, fmt.Sprint(headers), "default-src 'none'", "frame-ancestors 'none'", "no-store", "no-referrer")
	c.Fails("plan_apply", plan, "CONFIRMATION_REQUIRED")

	stranger.send(http.MethodGet, b.link, nil, nil) // as if from ps
	b.click("approve")
	c.Fails("plan_apply", plan, "not approved")
	unchanged(t, sim)
}

func TestAPageIsWorthNothingAfterTenMinutes(t *testing.T) {
	sim, now := twoGuests(t), &clock{}
	c := mcptest.Dial(t, sim, withBrowser(t, mcptest.Setup{Hooks: now.hooks()}, func(b *tab) {
		now.ahead.Store(int64(10 * time.Minute)) // as after a sleep
		if status := b.click("approve"); status == http.StatusOK {
			t.Error("the yes was taken")
		}
	}))
	c.Fails("guest_delete", deleteWiki, "expires after 10 minutes")
	unchanged(t, sim)
}

func TestAClosedTabLetsTheNextPageOpen(t *testing.T) {
	var pages []*tab
	c := mcptest.Dial(t, twoGuests(t), withBrowser(t, mcptest.Setup{Hooks: impatient}, func(b *tab) { pages = append(pages, b) }))
	c.Fails("guest_delete", deleteWiki)
	pages[0].click("left")
	if c.Fails("guest_delete", Args{"guest": "db"}); len(pages) != 2 {
		t.Errorf("%d pages were opened", len(pages))
	}
}

func TestWhatAFormCannotShowGoesToThePage(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.Container{ID: 200, Running: true})
	command := "echo '<b>start</b>'" + strings.Repeat("; echo some more words", 20) + "; rm -rf /srv/*"
	var html string
	c := mcptest.Dial(t, sim, withBrowser(t, mcptest.Setup{Client: "claude-code", Answer: mcptest.Accept}, func(b *tab) { html = b.html; b.click("decline") }))
	c.Fails("guest_exec", Args{"guest": 200, "command": command}, "not approved")
	if mcptest.Contains(t, html, "&lt;b&gt;start", "rm -rf /srv/*", "!<b>"); len(c.Asked()) > 0 || mcptest.Ran(t, sim) != "" {
		t.Errorf("asked %q, and ran %q", c.Asked(), mcptest.Ran(t, sim))
	}
}

func filesIn(dir string) (content string) {
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		read, _ := os.ReadFile(file)
		content += string(read)
	}
	return content
}
