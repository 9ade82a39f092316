package validate

import (
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// whole tests a whole value. As in Perl, one final newline is let through.
func whole(pattern string) func(string) bool {
	compiled := lazy.Regexp(`^(?:` + pattern + `)\n?$`)
	return func(value string) bool { return compiled().MatchString(value) }
}

// perlDialect respells what regexp2 does not know. The pairs that change
// nothing keep an escaped character from being read as syntax.
var perlDialect = strings.NewReplacer(
	`\\`, `\\`,
	`\_`, `_`,
	`\{`, `\{`,
	`{,`, `{0,`,
	`(?^:`, `(?-imsx:`,
	`(?^u:`, `(?-imsx:`,
	`(?^i:`, `(?i-msx:`,
	`(?^ui:`, `(?i-msx:`,
	`(?^x:`, `(?x-ims:`,
	`(?^s:`, `(?s-imx:`,
	`[:alnum:]`, `a-zA-Z0-9`,
)

var compiledPatterns sync.Map // of *regexp2.Regexp, by the pattern's text

// compilePerl anchors a pattern as Proxmox does: without a group around it, so
// that a|b means "starts with a, or ends with b".
func compilePerl(pattern string) (*regexp2.Regexp, error) {
	if cached, ok := compiledPatterns.Load(pattern); ok {
		if compiled, ok := cached.(*regexp2.Regexp); ok {
			return compiled, nil
		}
	}
	compiled, err := regexp2.Compile("^"+perlDialect.Replace(pattern)+"$", regexp2.None)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = 10 * time.Second
	compiledPatterns.Store(pattern, compiled)
	return compiled, nil
}

// matchesPerl refuses every value of a pattern that it cannot run.
func matchesPerl(pattern, text string) bool {
	compiled, err := compilePerl(pattern)
	if err != nil {
		return false
	}
	matched, err := compiled.MatchString(text)
	return err == nil && matched
}
