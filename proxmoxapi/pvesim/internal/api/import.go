package api

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeImports() {
	s.handleStorage("GET /import-metadata", s.importMetadata)
	s.handleStorage("POST /oci-registry-pull", s.pullImage)
}

func (s *server) importMetadata(r *wire.Request, storage *model.Storage) (any, error) {
	v, err := s.Volume(storage.ID+":"+r.String("volume"), r.String("node"))
	if err != nil {
		return nil, err
	}
	if v.Machine == nil {
		return nil, errors.New("invalid format")
	}
	m, source := v.Machine, r.String("volume")
	args := object{"name": m.Name, "cores": 2, "memory": 4096, "ostype": "l26", "boot": "order=scsi0"}
	disks, nic, warnings := object{"scsi0": object{"volid": v.DiskID(), "size": v.Size}}, object{"model": "vmxnet3"}, []object{}
	if v.Format == "ova" {
		args["cores"], args["memory"] = "2", "4096" // as the XML has them
		warnings = append(warnings, object{"type": "ova-needs-extracting"})
	} else {
		source, nic["macaddr"] = "esxi", m.MAC
		args["bios"], args["scsihw"], args["smbios1"] = "seabios", "pvscsi", "uuid="+m.UUID
	}
	if m.EFI {
		args["bios"], disks["efidisk0"] = "ovmf", 1
		warnings = append(warnings, object{"type": "efi-state-lost", "key": "bios", "value": "ovmf"})
	}
	if m.HasISO && source == "esxi" {
		args["sata0"], args["boot"] = "none,media=cdrom", "order=sata0;scsi0"
		warnings = append(warnings, object{"type": "cdrom-image-ignored", "key": "sata0", "value": storage.ID + ":ha-datacenter/datastore1/install.iso"})
	}
	if m.Running && source == "esxi" {
		warnings = append(warnings, object{"type": "guest-is-running"})
	}
	return object{"type": "vm", "source": source, "create-args": args, "disks": disks, "net": object{"net0": nic}, "warnings": warnings}, permitVolume(r, v, 0)
}

// checkExtraction refuses a disk of an OVA that has nowhere to be unpacked.
func (s *server) checkExtraction(r *wire.Request, d model.Disk) error {
	source := d.Props["import-from"]
	if !strings.Contains(source, ".ova/") {
		return nil
	}
	working, err := s.Storage(cmp.Or(r.String("import-working-storage"), model.StorageOf(source)))
	if err != nil {
		return err
	}
	if param := d.Key; !working.Holds("images") || !working.FileBased() {
		if r.Has("import-working-storage") {
			param = "import-working-storage"
		}
		return wire.BadParam(param, "import working storage '%s' does not support 'images' content type or is not file based.", working.ID)
	}
	return requireSpace(r, working.ID)
}

func (s *server) pullImage(r *wire.Request, storage *model.Storage) (any, error) {
	name := wire.NormalizeFilename(cmp.Or(r.String("filename"), r.String("reference"))) + ".tar"
	v := s.NewFile(storage, r.String("node"), "vztmpl", name, 64*model.MiB)
	switch _, absent := s.Volume(v.ID, r.String("node")); {
	case !storage.FileBased():
		return nil, model.Failf("can't upload to storage type '%s', not a file based storage!", storage.Type)
	case !storage.Holds("vztmpl"):
		return nil, fmt.Errorf("storage '%s' is not configured for content-type 'vztmpl'", storage.ID)
	case absent == nil:
		return nil, fmt.Errorf("refusing to override existing file '%s'", name)
	}
	return s.start(model.Job{Node: r.String("node"), Type: "ociregistrypull", ID: name, User: r.Caller.ID, Finish: func(*model.Task) error {
		s.AddVolume(v).OCI = true
		return nil
	}})
}
