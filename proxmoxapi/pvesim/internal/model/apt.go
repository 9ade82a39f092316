package model

import (
	"slices"
	"strconv"
	"strings"
)

// A Package is an installed Debian package.
type Package struct {
	Name, Version string
	Update        string // the newer version that is on offer, if any
	Listed        bool   // it is one of those whose versions Proxmox reports
}

// A Repository is one source of packages.
type Repository struct {
	Handle, Name string // of one of Proxmox's standard repositories
	File         string // empty for a standard repository that has not been added
	URI, Suite   string
	Component    string
	Enabled      bool
}

// Origin tells who publishes the repository.
func (r *Repository) Origin() string {
	if r.Handle == "" {
		return "Debian"
	}
	return "Proxmox"
}

func (n *Node) install(trixie bool) {
	release := n.Release() + ".0"
	for _, p := range [][2]string{
		{"proxmox-ve", release}, {"pve-manager", n.Version}, {"proxmox-kernel-" + n.Kernel() + "-signed", strings.TrimSuffix(n.Kernel(), "-pve")},
		{"corosync", "3.1.9-pve1"}, {"libpve-storage-perl", release}, {"lxc-pve", "6.0.5-1"}, {"pve-cluster", release},
		{"qemu-server", release}, {"smartmontools", "7.4-pve1"}, {"zfsutils-linux", "2.3.4-pve1"},
	} {
		n.Packages = append(n.Packages, &Package{Name: p[0], Version: p[1], Listed: true})
	}
	const folder, download = "/etc/apt/sources.list.d/", "http://download.proxmox.com/debian/pve"
	suite, debian, enterprise, test := "bookworm", "/etc/apt/sources.list", folder+"pve-enterprise.list", "pvetest"
	if trixie {
		suite, debian, enterprise, test = "trixie", folder+"debian.sources", folder+"pve-enterprise.sources", "pve-test"
	}
	n.Repositories = []*Repository{
		{"", "", debian, "http://deb.debian.org/debian", suite, "main", true},
		{"", "", debian, "http://security.debian.org/debian-security", suite + "-security", "main", true},
		{"enterprise", "Enterprise", enterprise, "https://enterprise.proxmox.com/debian/pve", suite, "pve-enterprise", true},
		{"no-subscription", "No-Subscription", "", download, suite, "pve-no-subscription", false},
		{"test", "Test", "", download, suite, test, false},
	}
}

// InstallKernel adds a kernel's package. The node goes on running the one that it has.
func (n *Node) InstallKernel(release string) {
	n.Packages = append(n.Packages, &Package{Name: "proxmox-kernel-" + release + "-signed", Version: strings.TrimSuffix(release, "-pve"), Listed: true})
}

// OfferUpdate makes a newer version of a package available, installing an older one if need be.
func (n *Node) OfferUpdate(name string) {
	i := slices.IndexFunc(n.Packages, func(p *Package) bool { return p.Name == name })
	if i < 0 {
		i, n.Packages = len(n.Packages), append(n.Packages, &Package{Name: name, Version: "1.0-1"})
	}
	p := n.Packages[i]
	stem := Family(p.Version)
	last, _ := strconv.Atoi(strings.TrimPrefix(p.Version, stem))
	p.Update = stem + strconv.Itoa(last+1)
}

// Upgrade installs a package's update.
func (n *Node) Upgrade(p *Package) {
	switch p.Version, p.Update = p.Update, ""; p.Name {
	case "pve-manager":
		n.Version = p.Version
	case "proxmox-default-kernel":
		n.InstallKernel(strings.Replace(n.Kernel(), "-pve", "1-pve", 1))
	}
}
