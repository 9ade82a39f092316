package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A configServer serves the cluster's configuration files, whose keys and types it takes from the spec.
type configServer struct {
	*server
	params map[string]*spec.Schema // by route
}

func (s *server) routeDatacenter(catalog *spec.Catalog) {
	c := configServer{s, map[string]*spec.Schema{}}
	for _, op := range catalog.Operations() {
		c.params[op.Method+" "+op.Path] = op.Params
	}
	c.routeClusterOptions()
	c.routeStorageConfig()
	c.routeBackupJobs()
	c.routeHARules()
	c.routeReplication()
	c.routeSDN()
	c.routeFirewalls()
	c.routeRealms()
	c.routeCephStatus()
	c.routeDiskPools()
}

// An object is an answer whose keys depend on what has been configured.
type object = map[string]any

// A collection is a configuration file of named entries, with the five
// operations on it. The functions are optional, but for table.
type collection struct {
	path  string // of the list
	key   string // the parameter that names an entry
	table func() *model.Table

	// options lists the keys that each type of entry takes: * marks a required
	// one and ! one that is fixed once set. Without it, the spec's keys apply.
	options     map[string]string
	defaultType string
	// unstored names parameters that are no settings, or are kept in another file.
	unstored []string

	// The texts of errors. The first three may hold {id}; failed holds {verb}.
	exists, absent, absentOnUpdate, failed, failedUpdate string
	// deletesAbsent is set where deleting what is not there succeeds.
	deletesAbsent bool

	// guard runs first, with index, read, create, update or delete.
	guard func(r *wire.Request, verb string) error
	// newID names a new entry, where the parameter alone does not.
	newID func(*wire.Request) string
	// check may refuse or complete an entry. For a new one, old is nil.
	check func(r *wire.Request, e model.Entry, old model.Config) error
	// inUse may refuse a deletion.
	inUse func(id string) error
	// changed follows every change. After a deletion, the entry has no Config.
	changed func(model.Entry)
	// show completes an entry's answer, and reports whether a list includes it.
	show func(r *wire.Request, e model.Entry, answer object) bool

	schema *spec.Schema
}

// serve registers a collection's operations. An area may then replace some.
func (s configServer) serve(c *collection) *collection {
	c.schema = s.params["POST "+c.path]
	item := c.path + "/{" + c.key + "}"
	for _, op := range []struct {
		route, verb string
		run         wire.Handler
	}{
		{"GET " + c.path, "index", c.list}, {"GET " + item, "read", c.read},
		{"POST " + c.path, "create", s.writing(c.create)}, {"PUT " + item, "update", s.writing(c.update)},
		{"DELETE " + item, "delete", s.writing(c.remove)},
	} {
		s.handle(op.route, func(r *wire.Request) (any, error) {
			if c.guard != nil {
				if err := c.guard(r, op.verb); err != nil {
					return nil, err
				}
			}
			return op.run(r)
		})
	}
	return c
}

// writing makes the handler of a change that needs quorum and has no result.
func (s *server) writing(change func(*wire.Request) error) wire.Handler {
	return func(r *wire.Request) (any, error) {
		if err := s.CheckQuorum(); err != nil {
			return nil, err
		}
		return nil, change(r)
	}
}

func errorAbout(text, id string) error { return errors.New(strings.ReplaceAll(text, "{id}", id)) }

func (c *collection) answer(r *wire.Request, e model.Entry, digest string) (answer object, listed bool) {
	answer = readBack(c.schema, e.Config)
	answer[c.key], answer["digest"] = e.ID, digest
	return answer, c.show == nil || c.show(r, e, answer)
}

func (c *collection) list(r *wire.Request) (any, error) {
	list, table := []object{}, *c.table()
	digest := model.Digest(table)
	for _, e := range table {
		if answer, listed := c.answer(r, e, digest); listed && (!r.Has("type") || r.String("type") == e.Config["type"]) {
			list = append(list, answer)
		}
	}
	return list, nil
}

func (c *collection) read(r *wire.Request) (any, error) {
	id, table := r.String(c.key), c.table()
	if table.Get(id) == nil {
		return nil, errorAbout(c.absent, id)
	}
	answer, _ := c.answer(r, model.Entry{ID: id, Config: table.Get(id)}, model.Digest(*table))
	return answer, nil
}

func (c *collection) settings(r *wire.Request) model.Config {
	return settingsOf(r, append([]string{c.key, "type"}, c.unstored...)...)
}

func (c *collection) create(r *wire.Request) error {
	e := model.Entry{ID: r.String(c.key), Config: c.settings(r)}
	if c.newID != nil {
		e.ID = c.newID(r)
	}
	kind := cmp.Or(r.String("type"), c.defaultType)
	if err := c.optionsOf(kind).checkNew(e.Config); err != nil {
		return err
	}
	if c.table().Get(e.ID) != nil {
		return c.failure("create", errorAbout(c.exists, e.ID))
	}
	e.Config["type"] = kind
	return c.failure("create", c.store(r, e, nil))
}

func (c *collection) update(r *wire.Request) error {
	id, table := r.String(c.key), c.table()
	old, changes := table.Get(id), c.settings(r)
	if err := unchanged(r, *table); err != nil {
		return c.failure("update", err)
	}
	if old == nil {
		return c.failure("update", errorAbout(cmp.Or(c.absentOnUpdate, c.absent), id))
	}
	if err := c.optionsOf(old["type"]).checkChange(changes, r.List("delete")); err != nil {
		return c.failure("update", err)
	}
	return c.failure("update", c.store(r, model.Entry{ID: id, Config: merged(old, changes, r.List("delete"))}, old))
}

func (c *collection) store(r *wire.Request, e model.Entry, old model.Config) error {
	if c.check != nil {
		if err := c.check(r, e, old); err != nil {
			return err
		}
	}
	maps.DeleteFunc(e.Config, func(_, value string) bool { return value == "" })
	c.table().Put(e.ID, e.Config)
	if c.changed != nil {
		c.changed(e)
	}
	return nil
}

func (c *collection) remove(r *wire.Request) error {
	id := r.String(c.key)
	if c.table().Get(id) == nil && !c.deletesAbsent {
		return c.failure("delete", errorAbout(c.absent, id))
	}
	if c.inUse != nil {
		if err := c.inUse(id); err != nil {
			return c.failure("delete", err)
		}
	}
	c.table().Delete(id)
	if c.changed != nil {
		c.changed(model.Entry{ID: id})
	}
	return nil
}

// failure returns an error as it leaves the lock on the file.
func (c *collection) failure(verb string, err error) error {
	if err == nil || c.failed == "" {
		return err
	}
	prefix := strings.ReplaceAll(c.failed, "{verb}", verb)
	if verb == "update" {
		prefix = cmp.Or(c.failedUpdate, prefix)
	}
	return fmt.Errorf("%s: %w", prefix, quoted(err))
}

// quoted turns a 400 into the 500 that results where Proxmox rethrows it as text.
func quoted(err error) error {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok {
		return err
	}
	text := fmt.Sprint(refusal.Status, " ", refusal.Message)
	for _, name := range slices.Sorted(maps.Keys(refusal.Fields)) {
		text += "\n" + name + ": " + refusal.Fields[name]
	}
	return errors.New(text)
}

// optionsOf returns the keys of one type of entry.
func (c *collection) optionsOf(kind string) optionSet {
	options := optionSet{}
	for word := range strings.FieldsSeq(c.options[kind] + " " + c.options[""]) {
		options[strings.TrimRight(word, "*!")] = option{strings.Contains(word, "*"), strings.Contains(word, "!")}
	}
	if c.options == nil {
		for name := range c.schema.Properties {
			options[name] = option{}
		}
	}
	return options
}
