package page

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/samber/lo"
	"mvdan.cc/sh/v3/shell"
)

// Opener returns what opens a link in the user's browser, or nil if there is none.
// browser is the value of BROWSER: a program, or a list of commands in which %s may stand for the link.
func Opener(browser string, hasDisplay bool) func(link string) error {
	var commands [][]string
	switch _, err := exec.LookPath(browser); {
	case err == nil:
		commands = [][]string{{browser}}
	case browser != "":
		for _, command := range filepath.SplitList(browser) {
			words, _ := shell.Fields(command, func(string) string { return "" }) // one that cannot be read is passed over
			commands = append(commands, words)
		}
	case runtime.GOOS == "darwin":
		commands = [][]string{{"open"}}
	case runtime.GOOS == "windows":
		commands = [][]string{{"rundll32", "url.dll,FileProtocolHandler"}}
	case hasDisplay: // without one, xdg-open would start a text browser that nobody sees
		commands = [][]string{{"xdg-open"}}
	default:
		return nil
	}
	return func(link string) error {
		for _, words := range commands {
			if len(words) > 0 && start(words, link) == nil {
				return nil
			}
		}
		return errors.New("no browser could be started: check BROWSER")
	}
}

// start gives the browser none of our streams, which carry the protocol, and none of our settings, which hold secrets.
func start(words []string, link string) error {
	args := lo.Map(words[1:], func(word string, _ int) string { return strings.ReplaceAll(word, "%s", link) })
	if slices.Equal(args, words[1:]) {
		args = append(args, link)
	}
	cmd := exec.Command(words[0], args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PROXMOX_") || strings.HasPrefix(variable, "MCP_")
	})
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // only the fetch of the page tells whether it worked
	return nil
}
