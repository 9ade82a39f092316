package ops

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"
	"golang.org/x/text/encoding/unicode"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// shells run the command line that follows them.
var shells = map[string][]string{
	"sh":         {"/bin/sh", "-c"},
	"bash":       {"bash", "-c"},
	"cmd":        {"cmd.exe", "/c"},
	"powershell": {"powershell.exe", "-NoProfile", "-NonInteractive", "-Command"},
	"login":      {"sh", "-c", `exec "$(command -v bash || echo sh)" -lc "$0"`},
}

func shellArgs(shell, line string) []string { return append(slices.Clone(shells[shell]), line) }

// Windows writes its own code page unless it is told otherwise. chcp would eat the command's input.
const (
	cmdUTF8        = "chcp 65001 >nul <nul & "
	powershellUTF8 = "[Console]::OutputEncoding=[Text.Encoding]::UTF8; "
	startCmd       = `exit (Start-Process cmd.exe '/s /c "`
	startCmdEnd    = `"' -NoNewWindow -Wait -PassThru).ExitCode`
	evalPrinted    = `eval "$(printf '`
	evalPrintedEnd = `')"`
)

var utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)

// agentArgs returns the arguments that have an agent run a line. They are all
// ASCII, since Proxmox cuts its message to the agent short by every further byte.
func agentArgs(shell, line string) []string {
	ascii := len(line) == utf8.RuneCountInString(line)
	switch {
	case shell == "cmd" && ascii:
		return shellArgs(shell, cmdUTF8+line)
	case shell == "cmd":
		return encodedCommand(startCmd + strings.ReplaceAll(cmdUTF8+line, "'", "''") + startCmdEnd)
	case shell == "powershell" && ascii:
		return shellArgs(shell, powershellUTF8+line)
	case shell == "powershell":
		return encodedCommand(powershellUTF8 + line)
	case ascii:
		return shellArgs(shell, line)
	}
	var escaped []byte
	for _, b := range []byte(line) {
		if b >= utf8.RuneSelf || strings.IndexByte(`\%'-`, b) >= 0 {
			escaped = fmt.Appendf(escaped, `\%03o`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return shellArgs(shell, evalPrinted+string(escaped)+evalPrintedEnd)
}

func encodedCommand(script string) []string {
	encoded, _ := utf16LE.NewEncoder().Bytes([]byte(script)) // it replaces what is not UTF-8
	return append(slices.Clone(shells["powershell"][:3]), "-EncodedCommand", base64.StdEncoding.EncodeToString(encoded))
}

var octalEscape = lazy.Regexp(`\\[0-3][0-7]{2}`)

// CommandLine returns what an agent's command runs, as a person would type it.
// A line stands for the arguments only if it would be sent as exactly those.
func CommandLine(args []string) string {
	last := lo.LastOrEmpty(args)
	between := func(s, start, end string) string { return strings.TrimSuffix(strings.TrimPrefix(s, start), end) }
	decoded, _ := base64.StdEncoding.DecodeString(last) // what is not base64 gives no line that fits
	script, _ := utf16LE.NewDecoder().String(string(decoded))
	printed := octalEscape().ReplaceAllStringFunc(between(last, evalPrinted, evalPrintedEnd), func(escape string) string {
		b, _ := strconv.ParseUint(escape[1:], 8, 8)
		return string([]byte{byte(b)})
	})
	for _, line := range []string{printed, last, script, strings.ReplaceAll(between(script, startCmd, startCmdEnd), "''", "'")} {
		for shell := range shells {
			if bare := strings.TrimPrefix(line, map[string]string{"cmd": cmdUTF8, "powershell": powershellUTF8}[shell]); slices.Equal(agentArgs(shell, bare), args) {
				return bare
			}
		}
	}
	return sshexec.Command{Args: args}.String()
}
