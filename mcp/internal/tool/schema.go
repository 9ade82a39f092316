package tool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// reflector inlines every type, since several clients mishandle $ref.
var reflector = jsonschema.Reflector{DoNotReference: true, Anonymous: true}

// The flags that the wrapper adds to change tools and handles for them.
const (
	dryRunFlag  = "dry_run"
	cursorFlag  = "cursor"
	confirmFlag = "confirm"
	clusterFlag = "cluster"
)

// Guest is an argument that names one guest.
type Guest string

// Guests is an argument that names any number of guests.
type Guests string

// List is an argument that is a comma list. An array is taken too.
type List string

// Items returns the entries that are not blank.
func (l List) Items() []string {
	var items []string
	for item := range strings.SplitSeq(string(l), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var tagName = lazy.Regexp(`^\w[\w+.-]*$`)

// Tags returns the entries as Proxmox's tags, which may also have semicolons and spaces between them.
func (l List) Tags() ([]string, error) {
	tags := strings.FieldsFunc(string(l), func(r rune) bool { return strings.ContainsRune(",; ", r) })
	if bad, found := lo.Find(tags, func(tag string) bool { return !tagName().MatchString(tag) }); found {
		return nil, BadArgument("the tag %.40q may hold only letters, digits and _+.-", bad)
	}
	return tags, nil
}

// typeDescriptions describe the arguments that many tools share.
var typeDescriptions = map[reflect.Type]string{
	reflect.TypeFor[Guest]():  "Name or VMID.",
	reflect.TypeFor[Since]():  "Such as 24h, 7d or a date.",
	reflect.TypeFor[Guests](): "Comma list of names, VMIDs, web-*, tag:x, pool:x, node:x, status:x, type:x, IPs, MACs. & narrows, ! excludes.",
}

// A shape is all that a schema is made from. Many tools have the same.
type shape struct {
	input                    reflect.Type
	dryRun, confirm, several bool
}

// A madeSchema is shared, so nothing may change it.
type madeSchema struct {
	*jsonschema.Schema
	encoded json.RawMessage
	lists   []string // the arguments that are comma lists
}

var madeSchemas sync.Map // by shape

// InputSchema returns the schema of the tool's arguments, which callers must not change.
func (t Tool) InputSchema() *jsonschema.Schema { return t.schema().Schema }

func (t Tool) schema() *madeSchema {
	s := shape{t.input, t.Most > safety.Low && !t.Prompts && t.dialect().DryRun, t.TakesConfirm, t.Several && t.dialect() == Native}
	made, ok := madeSchemas.Load(s)
	if !ok {
		made, _ = madeSchemas.LoadOrStore(s, s.make())
	}
	return made.(*madeSchema)
}

func (s shape) make() *madeSchema {
	made := &madeSchema{Schema: reflector.ReflectFromType(s.input)}
	made.Version = ""
	for _, field := range reflect.VisibleFields(s.input) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Tag.Get("clusters") == "several" && !s.several {
			made.Properties.Delete(name)
		}
		if property, ok := made.Properties.Get(name); ok {
			property.Description = cmp.Or(property.Description, typeDescriptions[field.Type])
		}
		if field.Type == reflect.TypeFor[Guests]() || field.Type == reflect.TypeFor[List]() {
			made.lists = append(made.lists, name)
		}
	}
	if s.several {
		made.Properties.Set(clusterFlag, &jsonschema.Schema{Type: "string"})
	}
	if s.dryRun {
		made.Properties.Set(dryRunFlag, &jsonschema.Schema{Type: "boolean", Description: "Only show the plan."})
		made.Properties.Set(cursorFlag, &jsonschema.Schema{Type: "string"})
	}
	if s.confirm {
		made.Properties.Set(confirmFlag, &jsonschema.Schema{Type: "boolean", Description: "Set only after the user has agreed to the plan."})
	}
	var err error
	if made.encoded, err = json.Marshal(made.Schema); err != nil {
		panic(fmt.Sprintf("the schema of %s: %v", s.input, err))
	}
	return made
}
