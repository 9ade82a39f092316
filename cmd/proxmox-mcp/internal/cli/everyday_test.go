package cli

import (
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

type guestsByName map[string]pvesim.GuestState

// everydayJobs has, for each job of the page, a part of its answer and what must hold afterwards.
var everydayJobs = map[string]struct {
	answer string
	holds  func(g guestsByName) bool
}{
	"How is the cluster doing?":              {answer: "3 of 3 nodes online"},
	"Is anything wrong?":                     {answer: "disk-worn"},
	"Why is web-01 slow?":                    {answer: "Busiest neighbours: ci-runner-01"},
	"What failed last night?":                {answer: "Broken pipe"},
	"Which guests have no recent backup?":    {answer: "ci-runner-01"},
	"Which guest has this address?":          {answer: "db-01"},
	"Which snapshots are older than a week?": {answer: "db-01"},
	"Which guests do not start at boot?":     {answer: "staging-web"},
	"Give me an inventory.":                  {answer: "Debian GNU/Linux 13"},
	"What happens if pve1 dies?":             {answer: "cannot lose pve1"},
	"Can web-01 reach the database?":         {answer: "Allowed"},
	"Who can do what to db-01?":              {answer: "root@pam"},

	"Make a Debian VM, and tell me its address.": {"198.51.100.", func(g guestsByName) bool { return g["app-01"].Status == "running" }},
	"Make five workers.":                         {"build-5", func(g guestsByName) bool { return g["build-5"].Status == "running" }},
	"Start staging.":                             {"staging-web", func(g guestsByName) bool { return g["staging-cache"].Status == "running" }},
	"Tag staging, and have it start at boot.": {"review", func(g guestsByName) bool {
		return g["staging-web"].Config["onboot"] == "1" && strings.Contains(g["staging-cache"].Config["tags"], "review")
	}},
	"Snapshot the web servers.":                  {"web-03", func(g guestsByName) bool { return slices.Contains(g["web-03"].Snapshots, "before") }},
	"Patch them, and roll back any that breaks.": {"web-03", func(g guestsByName) bool { return len(g["web-03"].Snapshots) == 2 }},
	"Take web-02 back to that snapshot.": {"before", func(g guestsByName) bool {
		return g["web-02"].Status == "running" && g["web-02"].Config["parent"] == "before"
	}},
	"Remove those snapshots.":                 {"web-03", func(g guestsByName) bool { return !slices.Contains(g["web-03"].Snapshots, "before") }},
	"Back up the lab now.":                    {answer: "Backed up 5 of 5"},
	"Does the backup of api-01 boot?":         {"restored and booted", func(g guestsByName) bool { return len(g) == 66 }},
	"Let only this network reach PostgreSQL.": {"deny anybody", func(g guestsByName) bool { return strings.Contains(g["db-02"].Config["net0"], "firewall=1") }},
	"Let a colleague start and stop the lab.": {answer: "check that Proxmox gives these rights: done"},
	"Delete the legacy VMs.":                  {"old-crm", func(g guestsByName) bool { return g["old-wiki"].ID == 0 && g["old-crm"].ID == 0 }},
	"Even out the load.":                      {"Balance the cluster", func(g guestsByName) bool { return g["ci-runner-01"].Node != "pve1" || g["web-01"].Node != "pve1" }},
	"Update pve2.":                            {answer: "pve2: done"},
	"Empty pve2 for maintenance.": {"pve2 is drained", func(g guestsByName) bool {
		return !lo.SomeBy(lo.Values(g), func(g pvesim.GuestState) bool { return g.Node == "pve2" })
	}},
}

func TestTheEverydayJobs(t *testing.T) {
	page := string(lo.Must(os.ReadFile(repository + "/docs/everyday.md")))
	rows := regexp.MustCompile("(?m)^\\| (.+?) \\| `(.+)` \\|( yes)?").FindAllStringSubmatch(page, -1)
	if len(rows) != len(everydayJobs) {
		t.Errorf("the page has %d jobs, and the test %d", len(rows), len(everydayJobs))
	}
	for _, release := range []string{"8.4", "9.2"} {
		t.Run(release, func(t *testing.T) {
			sim := pvesim.New(pvesim.Demo(), pvesim.Release(release))
			server := serverOf(t, sim)
			for _, row := range rows {
				var answer, terminal strings.Builder
				app := &App{Terminal: true, In: strings.NewReader("yes\n"), Out: &answer, Err: &terminal}
				words := lo.Map(regexp.MustCompile(`'.*?'|\S+`).FindAllString(row[2], -1), func(word string, _ int) string { return strings.Trim(word, "'") })
				_, err := app.call(t.Context(), server, words[0], lo.Must(parsePairs(words[1:])), false)
				job, known := everydayJobs[row[1]]
				approvals := strings.Count(terminal.String(), "Type yes or no")
				if err != nil || !known || !strings.Contains(answer.String(), job.answer) || (approvals == 1) != (row[3] != "") || job.holds != nil && !job.holds(guestsOf(sim)) {
					t.Errorf("%s: %v, after %d approvals:\n%s", row[2], err, approvals, &answer)
				}
				t.Logf("%5d bytes, %d approvals: %s", answer.Len(), approvals, row[1])
			}
		})
	}
}

func serverOf(t *testing.T, sim *pvesim.Sim) *mcp.Server {
	env := map[string]string{"HOME": t.TempDir()}
	sources := (&App{Lookup: func(name string) (string, bool) { return env[name], env[name] != "" }}).sources()
	sources.Simulated = true
	settings := lo.Must(sources.Load())
	t.Cleanup(lo.Must(simulateCluster(&settings, sim)))
	settings.Port, settings.VerifySSL = 8006, true
	(&App{}).adjustForCall(&settings)
	server := lo.Must(mcp.FromSettings(settings, slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { lo.Must0(server.Close()) })
	return server
}

func guestsOf(sim *pvesim.Sim) guestsByName {
	guests := guestsByName{}
	for id := range 10_000 {
		if g, found := sim.Guest(id); found {
			guests[g.Name] = g
		}
	}
	return guests
}
