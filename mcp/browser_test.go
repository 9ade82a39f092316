package mcp_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
)

// TestThePageInChromium needs PROXMOX_TEST_CHROMIUM, the browser's path. With PROXMOX_TEST_SCREENSHOTS it saves pictures in that folder.
func TestThePageInChromium(t *testing.T) {
	chromium := os.Getenv("PROXMOX_TEST_CHROMIUM")
	if chromium == "" {
		t.Skip("set PROXMOX_TEST_CHROMIUM")
	}
	browser, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.NoSandbox)...)
	defer stop()
	backgrounds := map[string]bool{}
	for _, tc := range []struct{ scheme, keys, verdict string }{{"light", "\r", "Declined"}, {"dark", "\t\r", "Approved"}} {
		sim, links, results := office(t), make(chan string, 1), make(chan string, 1)
		c := mcptest.Dial(t, sim, mcptest.Setup{Hooks: config.Hooks{OpenPage: func(link string) error { links <- link; return nil }}})
		tab, closeTab := chromedp.NewContext(browser)
		defer closeTab()
		lo.Must0(chromedp.Do(tab, chromedp.EmulateViewport(900, 700)))
		lo.Must(chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: tc.scheme}}}))
		lo.Must(chromedp.Call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
		read := func(script string) string { return lo.Must(chromedp.Run(tab, chromedp.Evaluate[string](script))) }

		go func() { result, _ := c.Call("guest_delete", Args{"guest": 100}); results <- result }()
		lo.Must0(chromedp.Do(tab, chromedp.Navigate(<-links), chromedp.WaitEnabled(".approve")))
		mcptest.Contains(t, read("document.body.innerText"), "Delete VM 100 (accounting-db-01) on pve1", "scsi1 500G", "newest backup 2d ago")
		if state := read(`[document.activeElement.textContent, document.cookie, performance.getEntriesByType("resource").length, location.pathname.startsWith("/open")].join()`); state != "Decline,,0,false" {
			t.Errorf("focus, cookie, resources and link: %s", state)
		}
		backgrounds[read("getComputedStyle(document.body).backgroundColor + getComputedStyle(document.documentElement).backgroundColor")] = true
		if dir := os.Getenv("PROXMOX_TEST_SCREENSHOTS"); dir != "" {
			lo.Must0(os.WriteFile(filepath.Join(dir, tc.scheme+".png"), lo.Must(chromedp.Run(tab, chromedp.FullScreenshot(100))), 0o600))
		}
		lo.Must0(chromedp.Do(tab, chromedp.WaitEnabled(".approve"), chromedp.KeyEvent(tc.keys)))
		eventually(t, "the answer shows", func() bool { title, _ := chromedp.Run(tab, chromedp.Title()); return title == tc.verdict })
		if result := <-results; sim.HasVM(100) != (tc.verdict == "Declined") {
			t.Errorf("after %s: %s", tc.verdict, result)
		}
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark look the same: %v", backgrounds)
	}
}
