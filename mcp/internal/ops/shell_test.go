package ops

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/samber/lo"
)

func TestAnyLineReachesTheAgentAsASCIIAndReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	pieces := []string{"a", " ", "'", `"`, `\`, "%", "-", "é", "✓", "😀", "\n", `\101`, "$(", cmdUTF8, evalPrinted}
	for range 500 {
		line := "x" + strings.Join(lo.Times(random.IntN(8), func(int) string { return pieces[random.IntN(len(pieces))] }), "")
		for shell := range shells {
			args := agentArgs(shell, line)
			if all := strings.Join(args, " "); len(all) != utf8.RuneCountInString(all) || CommandLine(args) != line {
				t.Fatalf("%q for %s is sent as %q, and shown as %q", line, shell, args, CommandLine(args))
			}
		}
	}
}

func TestACommandThatOnlyLooksEscapedIsShownWhole(t *testing.T) {
	const line = evalPrinted + `echo \303\251'; rm -r /srv; printf '` + evalPrintedEnd
	if shown := CommandLine(shellArgs("sh", line)); shown != line {
		t.Errorf("it is shown as %q", shown)
	}
}
