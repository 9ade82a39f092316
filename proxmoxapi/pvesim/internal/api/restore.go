package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

func (s *server) restore(c creation, g *model.Guest, backup *model.Volume, t *model.Task) error {
	if backup.Archive == nil || backup.Archive.Kind != g.Kind {
		return errors.New("ERROR: couldn't determine format and compression type")
	}
	archive, storage := *backup.Archive, c.String("storage")
	if archive.Config = maps.Clone(archive.Config); g.Kind == model.Container {
		storage = cmp.Or(storage, "local")
	}
	if c.set["rootfs"] != "" { // the request's mount points stand in place of the backup's
		maps.DeleteFunc(archive.Config, func(key, _ string) bool { return model.IsDiskKey(key) })
	}
	if err := s.permitRestore(c, g, archive.Config); err != nil {
		return err
	}
	var raw []string
	for _, key := range archive.Config.Keys() {
		if strings.HasPrefix(key, "lxc.") && !c.Caller.IsRoot() {
			raw = append(raw, key+": "+archive.Config[key])
			delete(archive.Config, key)
		}
	}
	if err := s.Restore(g, &archive, storage, backup.Corrupt || backup.Unfinished); err != nil {
		return err
	}
	if rule := strings.Repeat("-", 32); len(raw) > 0 {
		t.Warnf("skipping custom lxc options, restore manually as root:\n%s\n%s\n%[1]s", rule, strings.Join(raw, "\n"))
	}
	if c.Bool("unique") {
		s.RenewIdentity(g)
	}
	return nil
}

// permitRestore makes the checks that need the saved configuration, and so come only inside the task.
func (s *server) permitRestore(c creation, g *model.Guest, saved model.Config) error {
	if c.Caller.IsRoot() {
		return nil
	}
	var errs []error
	wasPrivileged := g.Config["rootfs"] != "" && !g.Config.On("unprivileged")
	if g.Kind == model.Container && s.AtLeast(9) && !model.IsOn(cmp.Or(c.set["unprivileged"], saved["unprivileged"])) && !wasPrivileged {
		errs = append(errs, c.Caller.Require("/", "Sys.Modify"))
	}
	for _, key := range saved.Keys() {
		device := model.ParseProps(saved[key], "host")
		switch family := model.Family(key); {
		case c.set[key] != "":
		case family == "net":
			errs = append(errs, permitBridge(c.Request, saved[key]))
		case family == "mp" && model.ParseDisk(key, saved[key]).OnHost():
			errs = append(errs, fmt.Errorf("restoring '%s' to bind mount is only possible for root", key))
		case family != "usb" && family != "hostpci" || device[""] == "spice":
		case device[""] == "":
			errs = append(errs, c.Caller.Require(path.Join("/mapping", strings.TrimPrefix(family, "host"), device["mapping"]), "Mapping.Use"))
		case family == "usb":
			errs = append(errs, fmt.Errorf("only root can set '%s' config for real devices", key))
		default:
			errs = append(errs, fmt.Errorf("only root can set '%s' config for non-mapped devices", key))
		}
	}
	return cmp.Or(errs...)
}
