package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate/prompt"
)

// The page is written by hand, since html/template would keep the linker from dropping any unused method.

//go:embed page.css
var style string

// script tells the server that the tab was closed. It also keeps a click that was meant for another window from approving.
const script = `const form = document.forms[0], yes = form.querySelector(".approve");
const arm = () => { yes.disabled = true; setTimeout(() => yes.disabled = false, 700) };
arm(); addEventListener("focus", arm);
addEventListener("pagehide", () => navigator.sendBeacon(location.href, new URLSearchParams({token: form.token.value, decision: "left"})))`

var headers = map[string]string{
	"Content-Security-Policy": fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
		allowed(style), allowed(script)),
	"X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store", "Referrer-Policy": "no-referrer",
	"Cross-Origin-Opener-Policy": "same-origin",
}

func allowed(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// markup fills a format with text, which stays text.
func markup(format string, texts ...string) string {
	return fmt.Sprintf(format, lo.Map(texts, func(s string, _ int) any { return html.EscapeString(s) })...)
}

func (s *Server) write(w http.ResponseWriter, status int, title, body string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, markup(`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1"><title>%s</title>`, title)+
		"<style>"+style+"</style><main>"+body+"</main></html>")
}

func (s *Server) say(w http.ResponseWriter, status int, headline, advice string) {
	s.write(w, status, headline, markup(`<p class="about">%s</p><h1>%s</h1><p>%s</p>`, s.prompt.Title, headline, advice))
}

// body has the buttons after all that a yes covers, and the steps after those.
func (s *Server) body() string {
	p := s.prompt
	var b strings.Builder
	b.WriteString(markup(`<p class="about"><span class="risk %s">%[1]s</span> on %s, asked by %s. Expires at %s.</p><h1>%s</h1>`,
		p.Level.String(), p.Cluster, s.caller, s.expires.Format("15:04"), p.Title))
	essential, context := lo.FilterReject(p.Blocks, func(block prompt.Block, _ int) bool { return block.Kind != prompt.Context })
	for _, block := range essential {
		b.WriteString(section(block))
	}
	b.WriteString(markup(`<p class="back">%s</p><form method="post"><input type="hidden" name="token" value="%s">`+
		`<button name="decision" value="decline" autofocus>Decline</button><button name="decision" value="approve" class="approve">Approve</button></form>`, p.WayBack, s.token))
	for _, block := range append(context, prompt.Block{Label: "Steps", Items: p.Steps, Kind: prompt.Context}) {
		b.WriteString(section(block))
	}
	return b.String() + "<script>" + script + "</script>"
}

func section(block prompt.Block) string {
	content := markup("<pre>%s</pre>", strings.Join(block.Items, "\n"))
	if block.Kind != prompt.Code {
		content = "<ul>" + strings.Join(lo.Map(block.Items, func(item string, _ int) string { return markup("<li>%s</li>", item) }), "") + "</ul>"
	}
	class := map[prompt.Kind]string{prompt.Loss: "loss", prompt.Names: "names", prompt.Context: "context"}[block.Kind]
	return markup(`<section class="%s"><h2>%s</h2>`, class, block.Label) + content + "</section>"
}
