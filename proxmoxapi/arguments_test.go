package proxmoxapi_test

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var placeholders = regexp.MustCompile(`\{([^}]+)\}`)

// An invocation calls a generated method with arguments that it makes up from
// the operation's description.
type invocation struct {
	t       *testing.T
	op      *spec.Operation
	fullest bool // set every parameter, and not only the required ones
}

// on returns the method's result, which is nil if it has none.
func (in invocation) on(c *proxmoxapi.Client) (result any, err error) {
	in.t.Helper()
	method := reflect.ValueOf(c).MethodByName(in.op.Name)
	if !method.IsValid() {
		in.t.Fatalf("%s %s has no method %s", in.op.Method, in.op.Path, in.op.Name)
	}
	signature := method.Type()
	args := []reflect.Value{reflect.ValueOf(in.t.Context())}
	params := maps.Clone(in.op.Params.Properties)
	for _, match := range placeholders.FindAllStringSubmatch(in.op.Path, -1) {
		args = append(args, in.value(signature.In(len(args)), params[match[1]]))
		delete(params, match[1])
	}
	switch {
	case signature.IsVariadic():
		args = append(args, in.object(signature.In(len(args)).Elem(), params))
	case signature.NumIn() > len(args):
		args = append(args, in.object(signature.In(len(args)), params))
	case len(params) > 0:
		in.t.Errorf("%s takes no params, but the operation has %d", in.op.Name, len(params))
	}

	out := method.Call(args)
	err, _ = out[len(out)-1].Interface().(error)
	if len(out) == 2 {
		result = out[0].Interface()
	}
	return result, err
}

// object fills a params struct or a property string.
func (in invocation) object(t reflect.Type, properties map[string]*spec.Schema) reflect.Value {
	v := reflect.New(t).Elem()
	for key, schema := range properties {
		if key == "reported-model" && t == reflect.TypeFor[proxmoxapi.QemuCPU]() {
			continue // Proxmox declares this key of a VM's cpu, and then refuses it
		}
		if schema = applicable(schema, properties); schema == nil || schema.Optional && !in.fullest {
			continue
		}
		if field, ok := fieldFor(t, key); ok {
			v.FieldByIndex(field.Index).Set(in.value(field.Type, schema))
		} else {
			in.t.Errorf("%s: %s has no field for %s", in.op.Name, t, key)
		}
	}
	return v
}

// applicable returns the form of a property that goes with the sample value of
// its type property, or nil if the property is not to be set.
func applicable(schema *spec.Schema, siblings map[string]*spec.Schema) *spec.Schema {
	if schema.Alias != "" || schema.KeyAlias != "" {
		return nil
	}
	if schema.TypeProperty == "" {
		return schema
	}
	kind := sampleText(siblings[schema.TypeProperty])
	for _, variant := range append([]*spec.Schema{schema}, schema.OneOf...) {
		if len(variant.OneOf) == 0 && slices.Contains(variant.InstanceTypes, kind) {
			return variant
		}
	}
	return nil
}

func fieldFor(t reflect.Type, key string) (reflect.StructField, bool) {
	prefix, isFamily := strings.CutSuffix(key, "[n]")
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if strings.TrimSuffix(name, "[n]") == prefix && isFamily == strings.Contains(field.Tag.Get("pve"), "indexed") {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func (in invocation) value(t reflect.Type, schema *spec.Schema) reflect.Value {
	v := reflect.New(t).Elem()
	switch t.Kind() {
	case reflect.Pointer:
		v.Set(in.value(t.Elem(), schema).Addr())
	case reflect.Slice:
		v.Set(reflect.Append(v, in.value(t.Elem(), cmp.Or(schema.Items, schema))))
		if in.fullest {
			v.Set(reflect.Append(v, v.Index(0)))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for _, n := range []int{0, schema.MaxIndex} {
			v.SetMapIndex(reflect.ValueOf(n), in.value(t.Elem(), schema))
		}
	case reflect.Struct:
		v.Set(in.object(t, schema.Keys))
	case reflect.Bool:
		v.SetBool(false) // is sent, and unlike keep-all=1 excludes no other key
	case reflect.Int64:
		v.SetInt(int64(math.Ceil(sampleNumber(schema))))
	case reflect.Float64:
		v.SetFloat(sampleNumber(schema))
	default:
		v.Set(reflect.ValueOf(sampleText(schema)).Convert(t))
	}
	return v
}

// sampleNumber is large where it may be, since Go prints a million as 1e+06.
func sampleNumber(schema *spec.Schema) float64 {
	n := 1e6
	if len(schema.Enum) > 0 {
		n, _ = strconv.ParseFloat(schema.Enum[0], 64)
	}
	if schema.Minimum != nil {
		n = max(n, *schema.Minimum)
	}
	if schema.Maximum != nil {
		n = min(n, *schema.Maximum)
	}
	return n
}

func sampleText(schema *spec.Schema) string {
	format := strings.TrimSuffix(strings.TrimSuffix(schema.Format, "-list"), "-opt")
	text := cmp.Or(schema.Default, "sample")
	switch {
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Type == "integer" || schema.Type == "number":
		return strconv.FormatFloat(sampleNumber(schema), 'f', -1, 64)
	case formatSamples[format] != "":
		return formatSamples[format]
	case schema.Pattern != "":
		text = matchOf(schema.Pattern)
	}
	if schema.MinLength != nil && len(text) < *schema.MinLength {
		text += strings.Repeat(text[len(text)-1:], *schema.MinLength-len(text))
	}
	if schema.MaxLength != nil {
		text = text[:min(len(text), *schema.MaxLength)]
	}
	return text
}

// formatSamples has a value for each named format that a plain word is not in.
var formatSamples = map[string]string{
	"CIDR":                                "192.0.2.0/24",
	"CIDRv4":                              "192.0.2.0/24",
	"CIDRv6":                              "2001:db8::/64",
	"IPorCIDR":                            "192.0.2.0/24",
	"IPorCIDRorAlias":                     "192.0.2.0/24",
	"bridge-pair":                         "vmbr0:vmbr1",
	"disk-size":                           "8G",
	"email":                               "ops@example.com",
	"ip":                                  "192.0.2.1",
	"ipv4":                                "192.0.2.1",
	"ipv4mask":                            "255.255.255.0",
	"ipv6":                                "2001:db8::1",
	"lxc-ip-with-ll-iface":                "192.0.2.1",
	"mac-addr":                            "BC:24:11:00:00:01",
	"mac-prefix":                          "BC:24:11",
	"pem-certificate":                     "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
	"pem-certificate-chain":               "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
	"pem-string":                          "-----BEGIN SAMPLE-----\nAAAA\n-----END SAMPLE-----\n",
	"pve-acme-alias":                      "example.com",
	"pve-acme-domain":                     "example.com",
	"pve-calendar-event":                  "daily",
	"pve-command-batch":                   `[{"method":"GET","path":"version"}]`,
	"pve-cpuset":                          "0-1",
	"pve-ct-timezone":                     "host",
	"pve-day-of-week":                     "mon",
	"pve-dir-override":                    "iso=/sample",
	"pve-fw-addr-spec":                    "192.0.2.1",
	"pve-fw-conntrack-helper":             "ftp",
	"pve-fw-dport-spec":                   "22",
	"pve-fw-icmp-type-spec":               "echo-request",
	"pve-fw-protocol-spec":                "tcp",
	"pve-fw-sport-spec":                   "22",
	"pve-ha-resource-id":                  "vm:100",
	"pve-ha-resource-or-vm-id":            "vm:100",
	"pve-hotplug-features":                "disk,network",
	"pve-ipv4-config":                     "dhcp",
	"pve-ipv6-config":                     "auto",
	"pve-lxc-dev-string":                  "/dev/sample",
	"pve-node":                            "pve1",
	"pve-phys-bits":                       "host",
	"pve-qm-ide":                          "local:iso/sample.iso",
	"pve-priv":                            "VM.Audit",
	"pve-qm-boot-order":                   "scsi0",
	"pve-qm-bootdev":                      "scsi0",
	"pve-qm-bootdisk":                     "scsi0",
	"pve-replication-job-id":              "100-0",
	"pve-sdn-bgp-rt":                      "65000:1",
	"pve-sdn-isis-net":                    "49.0001.1921.6800.2001.00",
	"pve-sdn-subnet-id":                   "sample-192.0.2.0-24",
	"pve-storage-content":                 "images",
	"pve-storage-path":                    "/sample",
	"pve-storage-path-in-property-string": "/sample",
	"pve-task-status-type":                "ok",
	"pve-tokenid":                         "sample@pve!sample",
	"pve-userid":                          "sample@pve",
	"pve-vlan-id-or-range":                "2-10",
	"pve-vmid":                            "100",
	"pve-volume-id":                       "local:iso/sample.iso",
	"pve-volume-id-or-absolute-path":      "local:iso/sample.iso",
	"pve-volume-id-or-qm-path":            "local:iso/sample.iso",
	"pve-storage-zfs-blocksize":           "16k",
	"urlencoded":                          "a+/=, b@c\n",
}

var perlToGo = strings.NewReplacer("(?^u", "(?", "(?^", "(?", "(?>", "(?:", "{,", "{0,", "{0,4096}", "*")

// matchOf returns a short text that a Perl pattern matches.
func matchOf(pattern string) string {
	re, err := syntax.Parse(perlToGo.Replace(pattern), syntax.Perl)
	if err != nil {
		panic(err)
	}
	return shortMatch(re)
}

func shortMatch(re *syntax.Regexp) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		for _, r := range "a1" {
			for bounds := range slices.Chunk(re.Rune, 2) {
				if bounds[0] <= r && r <= bounds[1] {
					return string(r)
				}
			}
		}
		return string(re.Rune[0])
	case syntax.OpCapture, syntax.OpAlternate, syntax.OpPlus, syntax.OpStar:
		return shortMatch(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(shortMatch(re.Sub[0]), max(re.Min, 1))
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			text += shortMatch(sub)
		}
	}
	return text
}
