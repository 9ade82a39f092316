package prompt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// randomPrompt has words that are all different, so that each can be looked for.
func randomPrompt(random *rand.Rand) (p Prompt, essential []string) {
	count := 0
	words := func(most int) string {
		return strings.Join(lo.Times(1+random.IntN(most), func(int) string { count++; return fmt.Sprintf("w%dx", count) }), " ")
	}
	p = Prompt{Title: words(8), WayBack: words(8), Level: safety.High, Steps: lo.Times(random.IntN(12), func(int) string { return words(20) }), Tally: []string{words(5)}}
	for range random.IntN(5) {
		b := Block{Label: "Label", Kind: Kind(random.IntN(5)), Count: "9 guests", Items: lo.Times(1+random.IntN(1+random.IntN(30)), func(int) string { return words(1 + random.IntN(20)) })}
		if p.Blocks = append(p.Blocks, b); b.Kind != Names && b.Kind != Context {
			essential = append(essential, strings.Fields(strings.Join(b.Items, " "))...)
		}
	}
	return p, append(essential, strings.Fields(p.Title+" "+p.WayBack)...)
}

func TestAFormIsCompleteOnlyIfItFitsAndHasEveryLossAndCommand(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 13))
	for client, room := range map[string][2]int{"claude-code": {4, 72}, "codex-mcp-client": {12, 72}, "other": {25, 100}} {
		completes := 0
		for range 1000 {
			p, essential := randomPrompt(random)
			form, complete := p.Form(client)
			used := lo.SumBy(strings.Split(form, "\n"), func(line string) int { return max(1, (utf8.RuneCountInString(line)+room[1]-1)/room[1]) })
			lacks := func(text string) bool {
				text = strings.ReplaceAll(text, "\n…", "")
				return slices.ContainsFunc(essential, func(word string) bool { return !strings.Contains(text, word) })
			}
			if complete && lacks(form) || used > room[0] && (complete || client == "other") || lacks(p.Whole()) || !lo.EveryBy(p.Steps, func(s string) bool { return strings.Contains(p.Full(), s) }) {
				t.Fatalf("%s, complete = %t, %d rows:\n%s\n\nof\n%s", client, complete, used, form, p.Full())
			}
			completes += lo.Ternary(complete, 1, 0)
		}
		if completes < 200 || completes > 950 {
			t.Errorf("%s: %d of 1,000 are complete, which tests too little", client, completes)
		}
	}
}

func TestWideCharactersCountTwice(t *testing.T) {
	if got := wrap("漢字漢字 a→b…", 5); !slices.Equal(got, []string{"漢字", "漢字", "a→b…"}) {
		t.Errorf("got %q", got)
	}
}
