package safety

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// unreadable is a reply that fails.
const unreadable = "unreadable"

// replies holds the data of GETs by path and query. A missing one is absent.
type replies map[string]string

var sampleGuests = []Guest{
	{VMID: 100, Name: "web", Node: "pve1"},
	{VMID: 101, Name: "db-1", Node: "pve2", Pool: "prod/sql", Tags: []string{"keep"}},
	{VMID: 102, Name: "lab-1", Node: "pve1", Pool: "lab", Tags: []string{"lab"}},
	{VMID: 103, Name: "lab-2", Node: "pve1", Pool: "lab", Tags: []string{"lab"}},
	{VMID: 200, Name: "dns", Node: "pve1"},
}

var sampleReplies = replies{
	"/nodes":              `[{"node":"pve1"},{"node":"pve2"}]`,
	"/version":            `{"version":"9.1.9"}`,
	"/nodes/pve1/version": `{"version":"9.1.9"}`,
	"/nodes/pve2/version": `{"version":"8.4.1"}`,

	"/access/permissions?path=%2Fvms":         `{"/vms":{"VM.Audit":1}}`,
	"/access/permissions?path=%2Fpool%2Fprod": `{"/pool/prod":{"Pool.Audit":1}}`,
	"/cluster/nextid?vmid=900":                `"900"`,

	"/nodes/pve1/qemu/100/config": `{"name":"web","cores":2,"boot":"order=scsi0","scsi0":"local-lvm:vm-100-disk-0,size=8G","unused0":"local-lvm:vm-100-disk-1",
		"ide2":"local:iso/a.iso,media=cdrom","ide0":"local-lvm:vm-100-cloudinit,media=cdrom","serial0":"socket","usb0":"spice"}`,
	"/nodes/pve2/qemu/101/config": `{"name":"db-1","scsi0":"tank:vm-101-disk-0","scsi1":"san:0.0.1.scsi-36001","scsi2":"ceph:vm-103-disk-7",
		"ide2":"isos:iso/a.iso,media=cdrom"}`,
	"/nodes/pve1/qemu/102/config": `{"name":"lab-1","tags":"lab","scsi0":"local-lvm:vm-102-disk-0"}`,
	"/nodes/pve1/lxc/200/config":  `{"hostname":"dns","unprivileged":1,"rootfs":"local-lvm:vm-200-disk-0","mp0":"local-lvm:vm-200-disk-1,mp=/srv"}`,

	"/storage": `[{"storage":"tank","type":"zfspool","pool":"tank/data"},{"storage":"local-lvm","type":"lvmthin","vgname":"pve","thinpool":"data"},
		{"storage":"ceph","type":"rbd","pool":"guests","shared":1},{"storage":"vault","type":"dir","path":"/mnt/pve/vault","content":"backup"}]`,
	"/storage/tank":    `{"type":"zfspool","content":"images"}`,
	"/storage/isos":    `{"type":"dir","content":"iso"}`,
	"/storage/vault":   `{"type":"dir","content":"backup","prune-backups":"keep-last=3"}`,
	"/storage/archive": `{"type":"nfs","shared":1,"content":"backup","prune-backups":"keep-all=1"}`,
	"/storage/local":   `{"type":"dir","content":"iso,backup"}`,

	"/nodes/pve1/vzdump/defaults":                        `{"mode":"snapshot","storage":"local","prune-backups":"keep-all=1"}`,
	"/nodes/pve1/vzdump/defaults?storage=local":          `{"mode":"snapshot","prune-backups":"keep-all=1"}`,
	"/nodes/pve2/vzdump/defaults?storage=local":          `{"mode":"snapshot","prune-backups":"keep-daily=7"}`,
	"/nodes/pve1/storage/local/content":                  `[{"volid":"local:iso/my_disc.iso"}]`,
	"/nodes/pve2/storage/vault/content?content=backup":   `[{"volid":"vault:backup/vzdump-qemu-101-2026_01_01-00_00_00.vma.zst"}]`,
	"/nodes/pve1/storage/archive/content?content=backup": `[{"volid":"archive:backup/vm/100/2026-01-01T00:00:00Z"}]`,

	"/nodes/pve2/disks/list?include-partitions=1": `[{"devpath":"/dev/sda","used":"ZFS"},{"devpath":"/dev/sdb"}]`,

	"/cluster/backup/nightly": `{"vmid":"100,101","storage":"archive","mode":"snapshot","enabled":1}`,
	"/cluster/backup/paused":  `{"pool":"lab","mode":"snapshot","enabled":0,"prune-backups":{"keep-last":"2"}}`,

	"/cluster/resources?type=vm": `[{"vmid":100},{"vmid":101,"hastate":"started"},{"vmid":103,"hastate":"started"},{"vmid":200,"hastate":"started"}]`,
	"/cluster/ha/resources":      `[{"sid":"vm:101","group":"sql"},{"sid":"vm:103","group":"lab"}]`,
	"/cluster/ha/rules": `[{"type":"resource-affinity","affinity":"positive","resources":"ct:200,vm:101"},
		{"type":"resource-affinity","affinity":"positive","resources":"vm:103,ct:200"}]`,
	"/cluster/ha/rules/sql": `{"resources":"ct:200,vm:101"}`,
	"/cluster/ha/rules/lab": `{"resources":"vm:103"}`,
}

// sampleCluster is [Facts] that also checks that each question is a low read.
type sampleCluster struct {
	t       *testing.T
	guests  []Guest // nil fails
	replies replies
	asked   int
}

func newSampleCluster(t *testing.T, changes replies) *sampleCluster {
	c := &sampleCluster{t: t, guests: sampleGuests, replies: maps.Clone(sampleReplies)}
	maps.Copy(c.replies, changes)
	return c
}

func (c *sampleCluster) Guests(context.Context) ([]Guest, error) {
	if c.asked++; c.guests == nil {
		return nil, errors.New("no answer")
	}
	return c.guests, nil
}

func (c *sampleCluster) Get(ctx context.Context, path string, params url.Values) (json.RawMessage, error) {
	c.asked++
	req, err := Decode(spec.Embedded(), http.MethodGet, path, params)
	if err == nil {
		_, err = Policy{Tier: ReadOnly}.Judge(ctx, req, nil)
	}
	if err != nil {
		c.t.Errorf("a rule asked for %s: %v", path, err)
	}
	reply := c.replies[strings.TrimSuffix(path+"?"+params.Encode(), "?")]
	if reply == unreadable || reply == "" && path == "/cluster/nextid" {
		return nil, errors.New("no answer")
	}
	return json.RawMessage(reply), nil
}

var shortPaths = strings.NewReplacer(
	"WEB", "/nodes/pve1/qemu/100", "DB", "/nodes/pve2/qemu/101", "LAB", "/nodes/pve1/qemu/102", "DNS", "/nodes/pve1/lxc/200",
	"PVE1", "/nodes/pve1", "PVE2", "/nodes/pve2")

// decodeLine reads "METHOD path name=value ...", with ␣ for a space in a value.
func decodeLine(line string) (Request, error) {
	words := strings.Split(line, " ")
	params := url.Values{}
	for _, word := range words[2:] {
		name, value, _ := strings.Cut(word, "=")
		params.Add(name, strings.ReplaceAll(value, "␣", " "))
	}
	return Decode(spec.Embedded(), words[0], shortPaths.Replace(words[1]), params)
}

func judgeLine(t *testing.T, policy Policy, facts Facts, line string) (Verdict, error) {
	t.Helper()
	req, err := decodeLine(line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return policy.Judge(t.Context(), req, facts)
}

// outcomes lists requests under their level, "trusted", or a part of their refusal.
type outcomes map[string][]string

func (o outcomes) expect(t *testing.T, policy Policy, facts Facts) {
	t.Helper()
	for want, lines := range o {
		for _, line := range lines {
			verdict, err := judgeLine(t, policy, facts, line)
			got := verdict.Level.String()
			if !verdict.NeedsApproval() && verdict.Level >= High {
				got = "trusted"
			}
			switch passes := want == "trusted" || slices.Contains(levelNames, want); {
			case err != nil && (passes || !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want)):
				t.Errorf("%s: %v, want %s", line, err, want)
			case err == nil && got != want:
				t.Errorf("%s is %s %q %q, want %s", line, got, verdict.Reasons, verdict.Losses, want)
			case verdict.Level == High && len(verdict.Reasons) == 0, verdict.Level == Destructive && len(verdict.Losses) == 0:
				t.Errorf("%s is %s, and does not say why", line, got)
			}
		}
	}
}
