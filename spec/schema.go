// Package spec describes the Proxmox API: which operations exist, what they
// take and return, and who may call them.
//
// [Embedded] is the merge of every supported Proxmox VE release. It holds
// interface facts only, so its descriptions are empty.
package spec

import (
	"strconv"
	"strings"
)

// An Operation is one method on one path.
type Operation struct {
	Product Product

	Method string // GET, POST, PUT or DELETE
	Path   string // a template below /api2/json, such as /nodes/{node}/status
	Name   string // the method of the generated client

	Description string

	// Params is an object whose properties are all parameters, those of the
	// path included. A family such as net0 to net31 is one property, "net[n]".
	Params *Schema
	Result *Schema

	// Permissions is nil where only the real root@pam may call.
	Permissions *Permissions

	NoToken  bool   // API tokens are refused
	ProxyTo  string // the parameter that names the node which answers
	Task     bool   // the result is a task ID
	Unstable bool   // Proxmox may change it without notice

	Since, Until string // first and last release that has it; empty if all do
}

// Permissions is the check that Proxmox makes before a handler runs. Many
// handlers check more.
type Permissions struct {
	User  string // "all" for any login, "world" for none
	Check []any  // Proxmox's expression, such as ["perm", "/vms/{vmid}", ["VM.Audit"]]

	Description string
}

// A Schema describes a parameter, a result or a part of one.
type Schema struct {
	// Type is string, integer, number, boolean, array, object or null. It is
	// empty where any value may come.
	Type        string
	Description string
	Optional    bool
	Default     string // in wire form, so 1 or 0 for a boolean

	Enum                 []string
	Minimum, Maximum     *float64
	MinLength, MaxLength *int
	Pattern              string // in Perl's syntax; Proxmox puts ^ and $ around it, without a group
	Format               string // a named format, such as pve-vmid-list
	Unit                 string // of a number, such as bytes, MiB or seconds; empty if unknown
	Requires             string // a sibling that must be given too
	MaxIndex             int    // the highest n of a family such as net[n]; 0 if unknown

	// Encoding is "percent" for text that is percent-encoded, and "bytes" for
	// text that holds one byte in each code point. It is "object" for a
	// property string that arrives as a JSON object, and "named" for a default
	// key that is written with its name all the same.
	Encoding string
	// Name is set where the generated client shares one type among its uses.
	Name string
	// FromHost is set on a member that [Catalog.Extend] added to a known object.
	FromHost bool

	Items      *Schema            // of an array; never nil there
	Properties map[string]*Schema // of an object
	Values     *Schema            // of an object's other keys; nil if it takes none

	// Keys makes a string a property string: "value,key=value".
	Keys       map[string]*Schema
	DefaultKey bool   // this key may go unnamed
	Alias      string // this key is another name for that one
	KeyAlias   string // this key's own name is the value of that one

	// A property with InstanceTypes applies only while its sibling
	// TypeProperty has one of those values. OneOf lists such alternatives.
	TypeProperty  string
	InstanceTypes []string
	OneOf         []*Schema

	Since, Until string // first and last release that has it; empty if all do
}

// Property returns the property that a request or a result calls name. It
// finds "net3" under "net[n]", as long as the family reaches that far.
func (s *Schema) Property(name string) (*Schema, bool) {
	if s == nil || strings.HasSuffix(name, "[n]") {
		return nil, false
	}
	if p, ok := s.Properties[name]; ok {
		return p, true
	}
	prefix := strings.TrimRight(name, "0123456789")
	digits := name[len(prefix):]
	family, ok := s.Properties[prefix+"[n]"]
	n, err := strconv.Atoi(digits)
	if !ok || err != nil || strconv.Itoa(n) != digits || family.MaxIndex > 0 && n > family.MaxIndex {
		return nil, false
	}
	return family, true
}
