package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/validate"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeConfig() {
	s.handleGuest("GET /config", s.readConfig)
	s.handleGuest("GET /pending", s.readPending)
	s.handleGuest("PUT /config", s.putConfig)
	s.handleGuest("POST /config", s.postConfig, model.VM)
	s.handleGuest("PUT /unlink", func(r guestCall, g *model.Guest) (any, error) {
		return nil, s.changeNow(r, g, change{unset: r.List("idlist")})
	}, model.VM)
}

const maskedPassword = "**********"

// typed returns a config value as Proxmox sends it: integers and booleans as
// numbers, and all else, fractions too, as a string.
func (s *server) typed(kind model.Kind, key, value string) any {
	schema := validate.Property(s.configKeys[kind], key)
	if key == "snaptime" || schema != nil && (schema.Type == "integer" || schema.Type == "boolean") {
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			return n
		}
	}
	return value
}

func (s *server) typedConfig(kind model.Kind, config model.Config) map[string]any {
	result := map[string]any{}
	var raw [][2]string
	for _, key := range config.Keys() {
		if strings.HasPrefix(key, "lxc.") {
			raw = append(raw, [2]string{key, config[key]})
			result["lxc"] = raw
		} else {
			result[key] = s.typed(kind, key, config[key])
		}
	}
	return result
}

func masked(config model.Config) model.Config {
	config = maps.Clone(config)
	if config["cipassword"] != "" {
		config["cipassword"] = maskedPassword
	}
	return config
}

func (s *server) readConfig(r guestCall, g *model.Guest) (any, error) {
	config := g.Upcoming()
	switch {
	case r.Has("snapshot") && r.Bool("current"):
		return nil, wire.BadParams(map[string]string{
			"snapshot": "cannot use 'snapshot' parameter with 'current'",
			"current":  "cannot use 'snapshot' parameter with 'current'",
		})
	case r.Bool("current"):
		config = g.Config
	case r.Has("snapshot"):
		snapshot, err := g.Snapshot(r.String("snapshot"))
		if err != nil {
			return nil, err
		}
		config = snapshot.Config
	}
	result := s.typedConfig(g.Kind, masked(config))
	result["digest"] = g.Digest()
	return result, nil
}

type pendingEntry struct {
	Key     string `json:"key"`
	Value   any    `json:"value,omitempty"`
	Pending any    `json:"pending,omitempty"`
	Delete  flag   `json:"delete,omitempty"`
}

func (s *server) readPending(_ guestCall, g *model.Guest) (any, error) {
	current, pending := s.typedConfig(g.Kind, masked(g.Config)), s.typedConfig(g.Kind, masked(g.Pending))
	delete(current, "lxc")
	list := []pendingEntry{{Key: "digest", Value: g.Digest()}}
	for key, value := range current {
		list = append(list, pendingEntry{key, value, pending[key], flag(slices.Contains(g.Dropped, key))})
	}
	for key, value := range pending {
		if current[key] == nil {
			list = append(list, pendingEntry{Key: key, Pending: value})
		}
	}
	return unordered(list, func(e pendingEntry) any { return e.Key }), nil
}

// A change is what a request asks of a guest's configuration.
type change struct {
	set           model.Config
	unset, revert []string
}

// controlParams steer a request that writes a configuration, and are not part of it.
var controlParams = []string{
	"node", "vmid", "digest", "delete", "revert", "skiplock", "force", "background_delay", "import-working-storage",
	"archive", "bwlimit", "ha-managed", "ignore-unpack-errors", "live-restore", "ostemplate", "password", "pool",
	"restore", "ssh-public-keys", "start", "storage", "unique",
}

func newChange(r guestCall) change {
	c := change{model.Config{}, r.List("delete"), r.List("revert")}
	for _, name := range r.Names() {
		switch {
		case slices.Contains(controlParams, name) || r.Params[name] == nil:
		case name == "cdrom":
			c.set["ide2"] = r.String(name) + ",media=cdrom"
		default:
			c.set[name] = r.String(name)
		}
	}
	if i := slices.Index(c.unset, "cdrom"); i >= 0 {
		c.unset[i] = "ide2"
	}
	return c
}

func (s *server) putConfig(r guestCall, g *model.Guest) (any, error) {
	return nil, s.changeNow(r, g, newChange(r))
}

func (s *server) changeNow(r guestCall, g *model.Guest, c change) error {
	if err := s.checkChange(r, g, c); err != nil {
		return err
	}
	return s.apply(g, c, r.Bool("force"))
}

func (s *server) postConfig(r guestCall, g *model.Guest) (any, error) {
	c := newChange(r)
	if err := s.checkChange(r, g, c); err != nil {
		return nil, err
	}
	job := r.job("config")
	job.Holds = g
	job.Finish = func(t *model.Task) error {
		line, shown := fmt.Sprintf("update %s:", g), masked(c.set)
		if len(c.unset) > 0 {
			shown["delete"] = r.String("delete")
		}
		for _, key := range shown.Keys() {
			line += fmt.Sprintf(" -%s %s", key, strings.ReplaceAll(shown[key], maskedPassword, "<hidden>"))
		}
		t.Logf("%s", line)
		return s.apply(g, c, r.Bool("force"))
	}
	return s.startAndWait(job, r.Int("background_delay"))
}

func (s *server) checkChange(r guestCall, g *model.Guest, c change) error {
	if err := rootOnly(r.Request, "skiplock"); err != nil {
		return err
	}
	if len(c.set)+len(c.unset)+len(c.revert) == 0 {
		return errors.New("no options specified")
	}
	err := cmp.Or(
		s.checkKeys(g.Kind, "revert", c.revert, c.set),
		s.checkKeys(g.Kind, "delete", c.unset, c.set),
		s.permit(r, g, c),
	)
	if err != nil {
		return err
	}
	if err := s.WaitForGuest(g); err != nil {
		return err
	}
	if err := cmp.Or(checkDigest(r, g), checkLock(r, g)); err != nil {
		return err
	}
	if next := g.Upcoming(); g.Kind == model.VM && (c.set["balloon"] != "" || c.set["memory"] != "") {
		maps.Copy(next, c.set)
		if next.Int("balloon", 0)*model.MiB > next.Memory() {
			return errors.New("balloon value too large (must be smaller than assigned memory)")
		}
	}
	for _, d := range c.set.Disks() {
		if g.Kind == model.Container {
			err = cmp.Or(err, g.CheckProtection(fmt.Sprintf("can't update %s drive '%s'", g, d.Key)))
		}
	}
	return cmp.Or(err, s.CheckQuorum())
}

// checkKeys checks the keys that the parameter delete or revert lists.
func (s *server) checkKeys(kind model.Kind, param string, keys []string, set model.Config) error {
	for _, key := range keys {
		if _, both := set[key]; both {
			return wire.BadParam("delete", "you can't use '-%s' and -%s %[1]s' at the same time", key, param)
		}
		if validate.Property(s.configKeys[kind], key) == nil || slices.Contains(controlParams, key) {
			return wire.BadParam(param, "unknown option '%s'", key)
		}
		if param == "delete" && kind == model.Container && slices.Contains([]string{"rootfs", "memory", "ostype"}, key) {
			return fmt.Errorf("unable to delete required option '%s'", key)
		}
	}
	return nil
}

var errModified = model.Failf("detected modified configuration - file changed by other user? Try again.")

func checkDigest(r guestCall, g *model.Guest) error {
	switch {
	case r.String("digest") == "" || r.String("digest") == g.Digest():
		return nil
	case g.Kind == model.VM:
		return errors.New("checksum mismatch (file change by other user?)")
	}
	return errModified
}

// hotplugProblem says why a running VM does not take a value, or with "" a removal.
func (s *server) hotplugProblem(g *model.Guest, key, value string) string {
	bridge := model.ParseNIC(value).Props["bridge"]
	switch {
	case g.Kind != model.VM || !g.Running || model.Family(key) != "net":
	case value == "" && g.System.HoldsDevices:
		return fmt.Sprintf("error on hot-unplugging device '%s' - still busy in guest?", key)
	case bridge != "" && !s.HasBridge(g.Node, bridge):
		return fmt.Sprintf("interface %s does not exist", bridge)
	}
	return ""
}

// apply writes every key. One whose hot-plug fails stays pending, and fails the request.
func (s *server) apply(g *model.Guest, c change, force bool) error {
	problems := map[string]string{}
	for _, key := range c.revert {
		g.Revert(key)
	}
	for _, key := range c.unset {
		if problem := s.hotplugProblem(g, key, ""); problem != "" {
			g.Dropped, problems[key] = append(g.Dropped, key), "hotplug problem - "+problem+"\n"
		} else if err := s.Unset(g, key, force); err != nil {
			return err
		}
	}
	for _, key := range c.set.Keys() {
		if problem := s.hotplugProblem(g, key, c.set[key]); problem != "" {
			g.Pending[key], problems[key] = c.set[key], "hotplug problem - "+problem+"\n"
		} else if err := s.Set(g, key, c.set[key]); err != nil {
			return err
		}
	}
	if !g.Running {
		s.ApplyPending(g)
	}
	if c.set.On("template") && g.IsTemplate() {
		s.MakeTemplate(g)
	}
	if len(problems) > 0 {
		return wire.BadParams(problems)
	}
	return nil
}
