package shell

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

func init() {
	install(inGuests, map[string]program{
		"uptime": only("", uptime), "free": free, "df": df, "apt-get": apt, "apt": apt, "useradd": useradd,
		"nproc": only("", func(p process) int { return p.say("%.0f", p.guest.Stats().CPUs) }),
		"date":  only("", func(p process) int { return p.say("%s", p.guest.Clock.Now().UTC().Format(time.UnixDate)) }),
	})
}

func uptime(p process) int {
	stats := p.guest.Stats()
	minutes, load := stats.Uptime/60, stats.CPU*stats.CPUs
	return p.say(" %s up %d days, %2d:%02d,  0 users,  load average: %.2f, %.2[5]f, %.2[5]f",
		p.guest.Clock.Now().UTC().Format(time.TimeOnly), minutes/(24*60), minutes/60%24, minutes%60, load)
}

// sizeIn returns how df and free print sizes with these options.
func sizeIn(args []string) func(int64) string {
	return func(size int64) string {
		switch {
		case slices.Contains(args, "-h"):
			return fmt.Sprintf("%.1fG", float64(size)/float64(model.GiB))
		case slices.Contains(args, "-m"):
			return strconv.FormatInt(size/model.MiB, 10)
		}
		return strconv.FormatInt(size/model.KiB, 10)
	}
}

func free(p process, args ...string) int {
	size, total, used, swap := sizeIn(args), p.guest.ActualMemory(), p.guest.Stats().Memory, int64(0)
	if p.guest.Kind == model.Container {
		swap = p.guest.Config.Int("swap", 512) * model.MiB
	}
	p.say("%20s%12s%12s%12s%12s%12s", "total", "used", "free", "shared", "buff/cache", "available")
	p.say("Mem:%16s%12s%12s%12s%12s%12s", size(total), size(used), size(total-used), size(0), size(0), size(total-used))
	return p.say("Swap:%15s%12s%12s", size(swap), size(0), size(swap))
}

func df(p process, args ...string) int {
	size, total, device := sizeIn(args), p.guest.Stats().MaxDisk, "/dev/sda1"
	if p.guest.Kind == model.Container {
		device = fmt.Sprintf("/dev/mapper/pve-vm--%d--disk--0", p.guest.ID)
	}
	used := int64(p.guest.Load.Disk * float64(total))
	const columns = "%-36s %6s %6s %6s %4s %s"
	p.say(columns, "Filesystem", "Size", "Used", "Avail", "Use%", "Mounted on")
	return p.say(columns, device, size(total), size(used), size(total-used), fmt.Sprintf("%.0f%%", 100*p.guest.Load.Disk), "/")
}

// apt installs whatever it is asked for, and has three updates until its log shows an upgrade.
func apt(p process, args ...string) int {
	const log, summary = "/var/log/apt/history.log", "%d upgraded, %d newly installed, 0 to remove and 0 not upgraded."
	switch words := operands(args); {
	case slices.Equal(words, []string{"update"}):
		return p.say("Hit:1 http://deb.debian.org/debian trixie InRelease\nReading package lists...")
	case len(words) == 1 && slices.Contains([]string{"upgrade", "dist-upgrade", "full-upgrade"}, words[0]):
		if _, done := p.guest.ReadFile(log); done {
			return p.say(summary, 0, 0)
		}
		p.guest.WriteFile(log, []byte("Upgrade: libc6, openssl, tzdata\n"))
		return p.say(summary, 3, 0)
	case len(words) > 1 && words[0] == "install":
		p.say(summary, 0, len(words)-1)
		for _, name := range words[1:] {
			p.say("Setting up %s ...", name)
		}
		return 0
	}
	return p.notSimulated()
}

func useradd(p process, args ...string) int {
	if len(args) == 0 {
		return p.notSimulated()
	}
	p.guest.AddUser(args[len(args)-1])
	return 0
}
