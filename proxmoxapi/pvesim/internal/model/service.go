package model

import (
	"fmt"
	"slices"
	"strings"
)

// A Service is a systemd unit on a node.
type Service struct {
	Name, Description string
	Installed         bool
	Running           bool
	Enabled           bool // it starts on boot
}

var serviceDescriptions = map[string]string{
	"chrony": "chrony, an NTP client/server", "corosync": "Corosync Cluster Engine",
	"cron": "Regular background program processing daemon", "ksmtuned": "Kernel Samepage Merging (KSM) Tuning Daemon",
	"lxcfs": "FUSE filesystem for LXC", "postfix": "Postfix Mail Transport Agent",
	"proxmox-firewall": "Proxmox nftables firewall", "pve-cluster": "The Proxmox VE cluster filesystem",
	"pve-firewall": "Proxmox VE firewall", "pve-ha-crm": "PVE Cluster HA Resource Manager Daemon",
	"pve-ha-lrm": "PVE Local HA Resource Manager Daemon", "pve-lxc-syscalld": "Proxmox VE LXC Syscall Daemon",
	"pvedaemon": "PVE API Daemon", "pvefw-logger": "Proxmox VE firewall logger", "pveproxy": "PVE API Proxy Server",
	"pvescheduler": "Proxmox VE scheduler", "pvestatd": "PVE Status Daemon", "qmeventd": "PVE Qemu Event Daemon",
	"spiceproxy": "PVE SPICE Proxy Server", "sshd": "OpenBSD Secure Shell server", "systemd-journald": "Journal Service",
}

func (c *Cluster) newServices() map[string]*Service {
	services := map[string]*Service{}
	for name, description := range serviceDescriptions {
		if c.AtLeast(9) || !slices.Contains([]string{"lxcfs", "pve-lxc-syscalld", "qmeventd"}, name) {
			services[name] = &Service{name, description, true, true, true}
		}
	}
	for _, absent := range []string{"syslog", "systemd-timesyncd"} {
		services[absent] = &Service{Name: absent, Description: absent + ".service"}
	}
	return services
}

// Service returns a unit by any name that systemctl takes, or nil if it is not installed.
func (n *Node) Service(unit string) *Service {
	if unit = strings.TrimSuffix(unit, ".service"); unit == "ssh" {
		unit = "sshd"
	}
	if service := n.Services[unit]; service != nil && service.Installed {
		return service
	}
	return nil
}

// Control has systemd start, stop, restart, reload, enable or disable a service.
// A reload leaves a stopped service stopped.
func (n *Node) Control(service *Service, verb string) {
	log := func(done string) {
		n.journal = append(n.journal, LogEntry{
			Time: n.Clock.Now(), Process: "systemd[1]", Unit: service.Name,
			Text: fmt.Sprintf("%s %s.service - %s.", done, service.Name, service.Description),
		})
	}
	if service.Running && (verb == "stop" || verb == "restart") {
		service.Running = false
		log("Stopped")
	}
	switch {
	case !service.Running && (verb == "start" || verb == "restart"):
		service.Running = true
		log("Started")
	case service.Running && verb == "reload":
		log("Reloaded")
	case verb == "enable" || verb == "disable":
		service.Enabled = verb == "enable"
	}
}
