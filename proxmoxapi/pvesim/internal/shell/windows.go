package shell

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

func windowsProgram(name string) string {
	return strings.TrimSuffix(strings.ToLower(name[strings.LastIndexAny(name, `\/`)+1:]), ".exe")
}

func (p process) runWindows(argv []string) int {
	if program := windowsProgram(argv[0]); program != "cmd" && program != "powershell" {
		return p.windowsCommand(argv)
	}
	for i, arg := range argv {
		switch rest := strings.Join(argv[i+1:], " "); strings.ToLower(arg) {
		case "/c":
			return p.windowsScript(rest, '&')
		case "-command", "-c":
			if rest == "-" {
				rest = p.input()
			}
			return p.windowsScript(rest, ';')
		case "-encodedcommand", "-enc":
			return p.windowsScript(fromEncodedCommand(rest), ';')
		}
	}
	p.args = argv
	return p.notSimulated()
}

// fromEncodedCommand reads base64 of little-endian UTF-16.
func fromEncodedCommand(text string) string {
	data, _ := base64.StdEncoding.DecodeString(text) // what is not base64 is an empty script
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = uint16(data[2*i]) | uint16(data[2*i+1])<<8
	}
	return string(utf16.Decode(units))
}

// The words of each shell, by the character that separates its commands. Only PowerShell has single quotes.
var windowsWords = map[byte]*regexp.Regexp{
	'&': regexp.MustCompile(`&&?|\n|(?:"[^"]*"|[^\s&"])+`),
	';': regexp.MustCompile(`;|\n|(?:"[^"]*"|'[^']*'|[^\s;"'])+`),
}

// startsCmd matches PowerShell's way to run cmd with a command line as it is, and to end as that does.
var startsCmd = lazy.Regexp(`(?s)^exit \(Start-Process cmd.exe '/s /c "(.*)"' [^']*\).ExitCode$`)

func (p process) windowsScript(script string, separator byte) (status int) {
	if match := startsCmd().FindStringSubmatch(script); match != nil {
		return p.windowsScript(strings.ReplaceAll(match[1], "''", "'"), '&')
	}
	var argv []string
	skip := false
	for _, word := range append(windowsWords[separator].FindAllString(script, -1), "\n") {
		if word[0] != separator && word != "\n" {
			if separator == ';' || len(argv) == 0 || !strings.EqualFold(argv[0], "echo") { // cmd echoes the quotes too
				word = strings.Trim(word, `"'`)
			}
			argv = append(argv, word)
			continue
		}
		if len(argv) > 0 && !skip {
			if argv[0] == "chcp" || strings.HasPrefix(argv[0], "[Console]::OutputEncoding=") {
				p.utf8 = slices.Contains(argv, "65001") || strings.HasSuffix(argv[0], "UTF8")
			} else if status = p.windowsCommand(argv); strings.EqualFold(argv[0], "exit") {
				break
			}
		}
		argv, skip = nil, word == "&&" && status != 0
	}
	return status
}

func (p process) windowsCommand(argv []string) int {
	p.args = argv
	line := func(text string) int {
		if !p.utf8 {
			text, _ = encoding.ReplaceUnsupported(charmap.CodePage850.NewEncoder()).String(text) // it replaces what would fail
		}
		return p.print(text + "\r\n")
	}
	last := argv[len(argv)-1]
	switch windowsProgram(argv[0]) {
	case "echo", "write-output", "write-host":
		return line(strings.Join(argv[1:], " "))
	case "hostname", "$env:computername":
		return line(p.name())
	case "whoami":
		return line(`nt authority\system`)
	case "ver":
		return line("\r\nMicrosoft Windows [Version 10.0.20348.2849]")
	case "get-date":
		return line(p.guest.Clock.Now().UTC().Format("Monday, January 2, 2006 3:04:05 PM"))
	case "ipconfig":
		line("Windows IP Configuration")
		for _, address := range addressesOf(p.guest) {
			line("   IP Address. . . . . . . . . . . . : " + address)
		}
		return 0
	case "more", "$input":
		return p.print(p.input())
	case "type", "get-content":
		if data, ok := p.guest.ReadFile(last); ok {
			return p.print(string(data))
		}
		return p.fail(1, "The system cannot find the file specified.\r")
	case "start-sleep":
		return sleep(p, last)
	case "exit":
		code, _ := strconv.Atoi(last)
		return code
	}
	return p.notSimulated()
}
