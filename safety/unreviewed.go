package safety

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// unreviewedParams returns the parameters that only a host's description of
// Proxmox VE has, which are all those of an operation that the registry lacks.
func unreviewedParams(req Request) settings {
	params := settings(maps.Clone(req.Params))
	if req.Operation.Product != spec.PVE {
		return nil
	}
	if _, reviewed := registry()[req.Route()]; reviewed {
		maps.DeleteFunc(params, func(name string, _ []string) bool {
			schema, ok := req.Operation.Params.Property(name)
			return !ok || !schema.FromHost
		})
	}
	return params
}

// rateUnreviewed holds what is newer than the rules to them, by its names.
func (a *assessment) rateUnreviewed() error {
	params := unreviewedParams(a.req)
	names := slices.Sorted(maps.Keys(params))
	isRead := a.req.Operation.Method == http.MethodGet
	if a.reviewed && len(names) > 0 && (!isRead || namesAddressOrFile(params)) {
		a.raiseBeyondGuest("%s has not been reviewed", strings.Join(names, ", "))
	}
	if isRead {
		return nil
	}
	if !a.reviewed && (a.kind != "" || a.params.has("vmid")) {
		c := newConfigChange(a)
		for _, key := range names {
			if refusal := c.rateValue(key, params.text(key)); refusal != unreviewedKey {
				if err := c.admit(key, refusal); err != nil {
					return err
				}
			}
		}
	}
	return a.protectFromUnreviewed(params)
}

var namesGuests = lazy.Regexp(`(^|[-_])(vmids?|vms|ctids?|guests?|newid|sids?)$`)

func (a *assessment) protectFromUnreviewed(params settings) error {
	if len(a.policy.Protect) == 0 {
		return nil
	}
	var guests []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		for _, value := range params.list(name) {
			if namesGuests().MatchString(name) {
				guests = append(guests, value[strings.LastIndex(value, ":")+1:]) // HA writes vm:100
			} else if name == "volume" || name == "volid" {
				if err := a.spareVolume("may change a volume of", volumeOn(a.params.text("storage"), value)); err != nil {
					return err
				}
			}
		}
	}
	if !a.reviewed && len(guests) == 0 && strings.HasPrefix(a.req.Operation.Path, "/cluster/bulk-action/guest/") {
		return a.spareAll("reaches", func(Guest) bool { return true })
	}
	return a.spare("may change", guests...)
}

var (
	namesURL = lazy.Regexp(`(?i)(^|[-_])ur[il]s?$`)
	isURL    = lazy.Regexp(`^\s*[A-Za-z][\w+.-]*://`)
)

// unreviewedURLs returns the unreviewed values that Proxmox might download from.
func unreviewedURLs(req Request) (urls []string) {
	params := unreviewedParams(req)
	for _, name := range slices.Sorted(maps.Keys(params)) {
		isNote := slices.Contains([]string{"comment", "description", "notes"}, name)
		for _, value := range params[name] {
			if namesURL().MatchString(name) || isURL().MatchString(value) && !isNote {
				urls = append(urls, value)
			}
		}
	}
	return urls
}
