package pvesim_test

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const pve1 = "/nodes/pve1"

// entryOf returns the element of a list whose key has the value.
func entryOf(c client, key, value, route string, params ...string) map[string]any {
	c.t.Helper()
	for _, entry := range get[[]map[string]any](c, route, params...) {
		if entry[key] == value {
			return entry
		}
	}
	return nil
}

func holds(t *testing.T, what string, got any, part string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		t.Errorf("%s lacks %q:\n%v", what, part, got)
	}
}

func TestNodeFixturesShowInTheAPI(t *testing.T) {
	c := start(t, pvesim.Node{
		Name: "pve1", Version: "9.0.3", Load: pvesim.Load{CPU: 0.9, Disk: 0.5}, Updates: []string{"pve-manager"}, ClockSkew: time.Hour,
		CertificateLeft: -day, StoppedServices: []string{"chrony"}, Disks: []pvesim.Disk{{Name: "sda", Failing: true, Wear: 93}},
		ZFSPools: []pvesim.ZFSPool{{Name: "tank", Degraded: true}},
	})
	equal(t, "release", get[map[string]string](c, "GET "+pve1+"/version")["release"], "9.0")
	for range 3 {
		equal(t, "a worker's first reading", get[struct{ CPU float64 }](c, "GET "+pve1+"/status").CPU, 0)
	}
	equal(t, "cpu", get[struct{ CPU float64 }](c, "GET "+pve1+"/status").CPU, 0.9)
	equal(t, "updates", fmt.Sprint(get[[]struct{ OldVersion, Version string }](c, "GET "+pve1+"/apt/update")), "[{9.0.3 9.0.4}]")
	equal(t, "installed", entryOf(c, "Package", "pve-manager", "GET "+pve1+"/apt/versions")["OldVersion"], "9.0.3")
	equal(t, "skew", time.Until(time.Unix(get[struct{ Time int64 }](c, "GET "+pve1+"/time").Time, 0)).Round(time.Hour), time.Hour)
	expiry, _ := entryOf(c, "filename", "pve-ssl.pem", "GET "+pve1+"/certificates/info")["notafter"].(float64)
	equal(t, "expired for", time.Since(time.Unix(int64(expiry), 0)).Round(time.Hour), day)
	equal(t, "chrony", entryOf(c, "name", "chrony", "GET "+pve1+"/services")["state"], "dead")
	disk := entryOf(c, "devpath", "/dev/sda", "GET "+pve1+"/disks/list")
	equal(t, "disk", fmt.Sprint(disk["health"], disk["wearout"]), "FAILED!7")
	holds(t, "SMART", get[any](c, "GET "+pve1+"/disks/smart", "disk=/dev/sda"), "fail:NOW")
	holds(t, "pool", get[any](c, "GET "+pve1+"/disks/zfs/tank"), "state:FAULTED")
}

func TestHostSettings(t *testing.T) {
	c := start(t)
	c.do("PUT "+pve1+"/dns", "search=lab.test", "dns3=192.0.2.53")
	equal(t, "dns", get[map[string]string](c, "GET "+pve1+"/dns"), map[string]string{"search": "lab.test", "dns1": "192.0.2.53"})

	digest := "digest=" + get[map[string]string](c, "GET "+pve1+"/hosts")["digest"]
	c.expect("Invalid IP 'nas'", "POST "+pve1+"/hosts", "data=nas 192.0.2.5")
	c.do("POST "+pve1+"/hosts", "data=192.0.2.5 nas\n", digest)
	c.expect("detected modified", "POST "+pve1+"/hosts", "data=", digest)
	holds(t, "report", get[string](c, "GET "+pve1+"/report"), "192.0.2.5 nas")

	c.expect("No such timezone", "PUT "+pve1+"/time", "timezone=Mars/Olympus")
	c.do("PUT "+pve1+"/time", "timezone=Asia/Tokyo")
	clock := get[struct{ Time, LocalTime int }](c, "GET "+pve1+"/time")
	equal(t, "offset", clock.LocalTime-clock.Time, 9*3600)

	c.do("PUT "+pve1+"/config", "description=rack 4", "startall-onboot-delay=30")
	c.do("PUT "+pve1+"/config", "delete=description")
	config := get[map[string]any](c, "GET "+pve1+"/config")
	equal(t, "config", []any{config["description"], config["startall-onboot-delay"]}, []any{nil, 30})

	c.do("PUT "+pve1+"/subscription", "key=pve1b-0123456789")
	equal(t, "level", entryOf(c, "node", "pve1", "GET /nodes")["level"], "b")
	c.do("DELETE " + pve1 + "/subscription")
	equal(t, "subscription", get[map[string]any](c, "GET "+pve1+"/subscription")["status"], "notfound")

	c.do("PUT "+pve1+"/apt/repositories", "handle=no-subscription")
	c.do("POST "+pve1+"/apt/repositories", "path=/etc/apt/sources.list.d/pve-enterprise.sources", "index=0", "enabled=0")
	holds(t, "repositories", get[map[string]any](c, "GET "+pve1+"/apt/repositories")["standard-repos"], "Enterprise status:0] map[handle:no-subscription name:No-Subscription status:1]")
}

func TestServicesAndTheirLog(t *testing.T) {
	c := start(t)
	c.expect("task: invalid service cmd", "POST "+pve1+"/services/pveproxy/stop")
	c.do("POST " + pve1 + "/services/cron/stop")
	c.do("POST " + pve1 + "/services/cron/reload")
	equal(t, "cron", get[map[string]string](c, "GET "+pve1+"/services/cron/state")["active-state"], "inactive")

	type line struct {
		N int
		T string
	}
	holds(t, "first line", get[[]line](c, "GET "+pve1+"/syslog", "limit=1"), "Linux version")
	equal(t, "page", get[[]line](c, "GET "+pve1+"/syslog", "start=5", "limit=2")[1].N, 7)
	recent := get[[]line](c, "GET "+pve1+"/syslog", "service=pvedaemon", "since="+time.Now().UTC().Add(-time.Hour).Format(time.DateTime))
	equal(t, "lines of three tasks and a failure", len(recent), 7)

	journal := get[[]string](c, "GET "+pve1+"/journal", "lastentries=2")
	equal(t, "two lines between cursors", len(journal), 4)
	c.do("POST " + pve1 + "/services/cron/start")
	later := get[[]string](c, "GET "+pve1+"/journal", "startcursor="+journal[3])
	holds(t, "journal", later, "Started cron.service")
	equal(t, "repeats the reload", strings.Contains(fmt.Sprint(later), "srvreload"), false)
}

func TestNetworkEditsAreStaged(t *testing.T) {
	c := start(t)
	const network = pve1 + "/network"
	changes := func() string {
		var envelope struct{ Changes string }
		if err := json.Unmarshal(c.call("GET "+network).body, &envelope); err != nil {
			t.Fatal(err)
		}
		return envelope.Changes
	}
	c.expect("eno1 is already used on interface 'vmbr0'", "POST "+network, "iface=vmbr1", "type=bridge", "bridge_ports=eno1")
	c.expect("unable to find bridge port", "POST "+network, "iface=vmbr1", "type=bridge", "bridge_ports=eth9")
	c.expect("Default gateway already exists", "POST "+network, "iface=vmbr1", "type=bridge", "gateway=10.0.0.1")
	equal(t, "changes after refusals", changes(), "")

	c.do("POST "+network, "iface=vmbr1", "type=bridge", "address=10.0.0.2", "netmask=255.255.0.0", "autostart=1")
	holds(t, "changes", changes(), "+\taddress 10.0.0.2/16")
	equal(t, "active while staged", get[map[string]any](c, "GET "+network+"/vmbr1")["active"], nil)
	c.do("PUT " + network)
	equal(t, "active", get[map[string]any](c, "GET "+network+"/vmbr1")["active"], 1)

	c.do("PUT "+network+"/vmbr1", "type=bridge", "comments=lab")
	holds(t, "an update without the address", changes(), "+iface vmbr1 inet manual")
	c.do("DELETE " + network + "/vmbr0")
	c.do("DELETE " + network)
	equal(t, "changes after revert", changes(), "")
	equal(t, "bridges", len(get[[]any](c, "GET "+network, "type=any_bridge")), 2)
}

func TestHostDisks(t *testing.T) {
	c := start(t)
	const disks = pve1 + "/disks"
	c.expect("already in use", "POST "+disks+"/initgpt", "disk=/dev/sda")
	c.do("POST "+disks+"/initgpt", "disk=/dev/sdb")
	equal(t, "gpt", entryOf(c, "devpath", "/dev/sdb", "GET "+disks+"/list")["gpt"], 1)
	c.expect("403", "PUT "+disks+"/wipedisk", "disk=/dev/sdb")
	c.asRoot().expect("'/dev/sda2' is mounted", "PUT "+disks+"/wipedisk", "disk=/dev/sda")
	c.asRoot().do("PUT "+disks+"/wipedisk", "disk=/dev/sdb")
	equal(t, "gpt after wiping", entryOf(c, "devpath", "/dev/sdb", "GET "+disks+"/list")["gpt"], 0)

	c.expect("raidz needs at least 3 disks", "POST "+disks+"/zfs", "name=tank", "raidlevel=raidz", "devices=/dev/sdb,/dev/sdc")
	c.do("POST "+disks+"/zfs", "name=tank", "raidlevel=mirror", "devices=/dev/sdb,/dev/sdc", "add_storage=1")
	equal(t, "health", entryOf(c, "name", "tank", "GET "+disks+"/zfs")["health"], "ONLINE")
	equal(t, "storage", entryOf(c, "storage", "tank", "GET /storage")["type"], "zfspool")
	equal(t, "unused", len(get[[]any](c, "GET "+disks+"/list", "type=unused")), 2)
	c.do("DELETE "+disks+"/zfs/tank", "cleanup-disks=1", "cleanup-config=1")
	equal(t, "unused afterwards", len(get[[]any](c, "GET "+disks+"/list", "type=unused")), 4)
	equal(t, "storage afterwards", entryOf(c, "storage", "tank", "GET /storage"), nil)
}

func TestCustomCertificate(t *testing.T) {
	c := start(t)
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"pve.example.com"}, NotAfter: time.Now().Add(day)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := cmp.Or(err, keyErr); err != nil {
		t.Fatal(err)
	}
	chain := "certificates=" + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	key := "key=" + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	const custom, info = pve1 + "/certificates/custom", "GET " + pve1 + "/certificates/info"
	c.expect("without (existing) key", "POST "+custom, chain)
	c.do("POST "+custom, chain, key)
	c.expect("force flag is not set", "POST "+custom, chain, key)
	holds(t, "names", entryOf(c, "filename", "pveproxy-ssl.pem", info)["san"], "pve.example.com")
	c.do("DELETE " + custom)
	equal(t, "certificates", len(get[[]any](c, info)), 2)
}

func TestNodePower(t *testing.T) {
	c := startCluster(t, pvesim.VM{ID: 100, Node: "pve2", Running: true}, pvesim.VM{ID: 101, Node: "pve2", Config: map[string]string{"onboot": "1"}})
	c.do("POST /nodes/pve2/status", "command=reboot")
	equal(t, "guests", c.guest(100).Status+" "+c.guest(101).Status, "stopped running")
	c.do("POST /nodes/pve2/status", "command=shutdown")
	c.expect("595", "GET /nodes/pve2/status")
	c.expect("No wake on LAN MAC", "POST /nodes/pve2/wakeonlan")
	c.SetNodeOnline("pve2", true)
	c.do("PUT /nodes/pve2/config", "wakeonlan=02:00:00:00:00:02")
	c.do("POST /nodes/pve2/status", "command=shutdown")
	equal(t, "address", get[string](c, "POST /nodes/pve2/wakeonlan"), "02:00:00:00:00:02")
	equal(t, "guest after waking", c.guest(101).Status, "running")
}

func TestBackupDefaults(t *testing.T) {
	c := start(t, pvesim.Storage{Name: "nas", Retention: "keep-last=3"})
	equal(t, "local", get[map[string]any](c, "GET "+pve1+"/vzdump/defaults")["prune-backups"], "keep-all=1")
	equal(t, "nas", get[map[string]any](c, "GET "+pve1+"/vzdump/defaults", "storage=nas")["prune-backups"], "keep-last=3")
}

func TestBackupNotesTemplate(t *testing.T) {
	c := start(t, pvesim.VM{ID: 100})
	c.expect("found unknown: variable 'date' at char 4", "POST "+pve1+"/vzdump", "vmid=100", "storage=local", "notes-template={{date}}")
	c.do("POST "+pve1+"/vzdump", "vmid=100", "storage=local", `notes-template={{vmid}}\nC:\\new`)
	equal(t, "notes", entryOf(c, "content", "backup", "GET "+pve1+"/storage/local/content")["notes"], "100\nC:\\new")
}
