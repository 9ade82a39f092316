package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeMonitor() {
	s.handleCall("POST /monitor", s.monitor, model.VM)
	s.handleGuest("PUT /sendkey", s.sendKey, model.VM)
}

// The monitor commands that version 9 keeps for the real root, and those that need Sys.Modify.
var (
	rootCommands = strings.Fields(`
		backup block_stream change chardev-add chardev-change chardev-remove client_migrate_info device_add device_del drive_add
		drive_backup drive_del drive_mirror dump-guest-memory dumpdtb gdbserver hostfwd_add hostfwd_remove logfile mce memsave
		migrate migrate_incoming migrate_recover nbd_server_add nbd_server_remove nbd_server_start nbd_server_stop netdev_add
		netdev_del nmi o object_add object_del pcie_aer_inject_error pmemsave qom-set savevm-end savevm-start screendump
		snapshot_blkdev watchdog_action wavcapture xen-event-inject xen-event-list`)
	modifyCommands = strings.Fields(`
		announce_self backup_cancel balloon block_job_cancel block_job_complete block_job_pause block_job_resume
		block_job_set_speed block_resize block_set_io_throttle boot_set c calc_dirty_rate cancel_vcpu_dirty_limit
		chardev-send-break closefd commit cont cpu delvm eject exit_preconfig expire_password getfd gpa2hpa gpa2hva gva2gpa i
		loadvm log migrate_cancel migrate_continue migrate_pause migrate_set_capability migrate_set_parameter
		migrate_start_postcopy mouse_button mouse_move mouse_set one-insn-per-tb p print q qemu-io qom-get qom-list quit
		replay_break replay_delete_break replay_seek ringbuf_read ringbuf_write s savevm sendkey set_link set_password
		set_vcpu_dirty_limit snapshot_blkdev_internal snapshot_delete_blkdev_internal stop stopcapture sum sync-profile
		system_powerdown system_reset system_wakeup trace-event x x_colo_lost_heartbeat xp`)
)

func (s *server) permitMonitor(r guestCall, command string) error {
	switch {
	case r.Caller.IsRoot(), command == "info", command == "help", command == "?":
		return nil
	case !s.AtLeast(9), slices.Contains(modifyCommands, command):
		return r.Caller.Require("/", "Sys.Modify")
	case slices.Contains(rootCommands, command):
		return fmt.Errorf("root-only command '%s'", command)
	case strings.ContainsFunc(command, func(c rune) bool { return c > 0xFF }): // pvedaemon cannot send an error that repeats it
		return &wire.Error{Status: wire.ErrTimedOut.Status, Message: "Broken pipe"}
	}
	return fmt.Errorf("command '%s' non-existent or not assigned a required permission yet, limiting to root user", command)
}

// monitor answers 200 even if the command fails.
func (s *server) monitor(r guestCall) (any, error) {
	words := strings.Fields(r.String("command"))
	if len(words) == 0 {
		return nil, errors.New("no command specified")
	}
	g, err := s.guest(r)
	if err = cmp.Or(s.permitMonitor(r, words[0]), err); err != nil {
		return nil, err
	}
	if !g.Running {
		return fmt.Sprintf("ERROR: %s not running\n", g), nil
	}
	switch argument := strings.Join(words[1:], " "); words[0] {
	case "info":
		return monitorInfo(g, argument)
	case "help", "?":
		return "balloon target\r\ncont|c\r\ninfo [subcommand]\r\nquit|q\r\nsendkey keys\r\nstop|s\r\nsystem_powerdown\r\nsystem_reset\r\n", nil
	case "stop", "s":
		g.Paused = true
	case "cont", "c":
		g.Paused = false
	case "quit", "q", "system_powerdown":
		g.Stop()
	case "system_reset":
	case "sendkey":
		return press(g, argument), nil
	case "balloon":
		size, err := strconv.ParseInt(argument, 10, 32)
		if err != nil || size <= 0 {
			return "Error: Parameter 'target' expects a size\r\n", nil
		}
		g.Balloon = size * model.MiB
	default:
		if slices.Contains(rootCommands, words[0]) || slices.Contains(modifyCommands, words[0]) {
			return nil, wire.NotModelled("the monitor command " + words[0])
		}
		return fmt.Sprintf("unknown command: '%s'\r\n", words[0]), nil
	}
	return "", nil
}

const qemuVersion = "10.1.2"

func monitorInfo(g *model.Guest, topic string) (any, error) {
	var lines []string
	switch topic {
	case "status":
		lines = append(lines, "VM status: "+g.RunState())
	case "version":
		lines = append(lines, qemuVersion)
	case "name":
		lines = append(lines, g.Name())
	case "kvm":
		lines = append(lines, "kvm support: enabled")
	case "balloon":
		lines = append(lines, fmt.Sprintf("balloon: actual=%d max_mem=%d", g.ActualMemory()/model.MiB, g.Config.Memory()/model.MiB))
	case "cpus":
		for i := range int(g.Stats().CPUs) {
			lines = append(lines, fmt.Sprintf("  CPU #%d: thread_id=%d", i, 3000+i))
		}
	case "block":
		for _, d := range g.Disks() {
			if !d.Unused() {
				lines = append(lines, fmt.Sprintf("drive-%s: %s", d.Key, d.Volume()))
			}
		}
	case "network":
		for i, device := range g.Interfaces()[1:] {
			lines = append(lines, fmt.Sprintf("net%d: index=0,type=nic,macaddr=%s", i, device.MAC))
		}
	default:
		return nil, wire.NotModelled("the monitor command info " + topic)
	}
	return strings.Join(lines, "\r\n") + "\r\n", nil
}

var keyName = lazy.Regexp(`^([a-z0-9]|f[0-9]{1,2}|0x[0-9a-f]+|kp_\w+|(ctrl|alt|shift)(_r)?|meta_[lr]|(caps|num|scroll)_lock|` +
	`bracket_(left|right)|ret|esc|tab|spc|backspace|delete|insert|home|end|pgup|pgdn|up|down|left|right|sysrq|print|pause|menu|` +
	`minus|equal|comma|dot|slash|backslash|semicolon|apostrophe|grave_accent|asterisk|less)$`)

// press types a combination such as ctrl-alt-delete, and returns the monitor's complaint if any.
func press(g *model.Guest, keys string) string {
	for key := range strings.SplitSeq(keys, "-") {
		if !keyName().MatchString(key) {
			return "invalid parameter: " + key + "\r\n"
		}
	}
	g.System.Keys = append(g.System.Keys, keys)
	return ""
}

func (s *server) sendKey(r guestCall, g *model.Guest) (any, error) {
	_, stopped := s.running(r)
	if err := cmp.Or(rootOnly(r.Request, "skiplock"), s.WaitForGuest(g), stopped); err != nil {
		return nil, err
	}
	if complaint := press(g, r.String("key")); complaint != "" {
		return nil, errors.New(strings.TrimSpace(complaint))
	}
	return nil, nil
}
