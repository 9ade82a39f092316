package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// instanceVersion is the format that is written. Files of nandi-proxmox-mcp have none.
// Version 2 added the limits, so that a program which would ignore them refuses the file.
const instanceVersion = 2

// An Instance is the file that holds one cluster's connection and its secret.
// A relative path in it starts from the file's own folder.
type Instance struct {
	Version int `json:"version"`

	Service       string   `json:"service,omitempty"` // as PROXMOX_SERVICE
	Host          string   `json:"proxmoxHost"`
	Port          int      `json:"proxmoxPort,omitempty"`
	FailoverHosts []string `json:"failoverHosts,omitempty"`
	User          string   `json:"proxmoxUser"` // without the realm
	Realm         string   `json:"proxmoxRealm"`
	TokenName     string   `json:"tokenName"`
	TokenSecret   string   `json:"tokenSecret"`
	Password      string   `json:"password,omitempty"` // for Mail Gateway, which has no tokens
	Headers       string   `json:"headers,omitempty"`  // as PROXMOX_HEADERS

	TLSFingerprints  []string `json:"tlsFingerprints,omitempty"`
	CAFile           string   `json:"caFile,omitempty"`
	AllowInsecureTLS bool     `json:"allowInsecureTls"`

	// The limits, which bind every client and command that uses the instance.
	AccessTier string   `json:"accessTier,omitempty"`
	Protect    []string `json:"protect,omitempty"`
	Trust      []string `json:"trust,omitempty"`

	SSHHost           string             `json:"sshHost,omitempty"`
	SSHPort           int                `json:"sshPort,omitempty"`
	SSHUser           string             `json:"sshUser,omitempty"`
	SSHKeyPath        string             `json:"sshKeyPath,omitempty"`
	SSHKnownHostsFile string             `json:"sshKnownHostsFile,omitempty"`
	SSHStrategy       sshexec.Strategy   `json:"sshStrategy,omitempty"`
	SSHNodeName       string             `json:"sshNodeName,omitempty"`
	SSHNodes          map[string]SSHNode `json:"sshNodes,omitempty"`
}

// An SSHNode says where one node's SSH server is.
type SSHNode struct {
	Host string `json:"host"`
	Port int    `json:"port,omitempty"`
	User string `json:"user,omitempty"`
}

// SetToken fills in the user, realm, token name and secret.
func (i *Instance) SetToken(token Token) {
	i.User, i.Realm, i.TokenName, i.TokenSecret = token.User, "", token.Name, token.Secret
	if at := strings.LastIndex(token.User, "@"); at >= 0 {
		i.User, i.Realm = token.User[:at], token.User[at+1:]
	}
}

// ReadInstance reads an instance file. [Instance.Settings] checks its values.
func ReadInstance(path string) (Instance, error) {
	instance, _, err := readInstance(path)
	return instance, err
}

func readInstance(path string) (instance Instance, keys map[string]json.RawMessage, err error) {
	if err := CheckPath(path); err != nil {
		return Instance{}, nil, err
	}
	text, err := readText(path)
	if err == nil {
		instance, keys, err = decodeInstance([]byte(text))
	}
	var mistakes []error
	for _, cause := range Split(err) {
		mistakes = append(mistakes, fmt.Errorf("%s: %w", path, cause))
	}
	return instance, keys, errors.Join(mistakes...)
}

// decodeInstance words its own errors, since those of encoding/json quote the text.
func decodeInstance(text []byte) (instance Instance, keys map[string]json.RawMessage, err error) {
	if Tidy(string(text)) == "" {
		return instance, nil, errors.New("it is empty: remove it and run proxmox-mcp setup")
	}
	err = json.Unmarshal(text, &keys)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(string(text[:max(syntax.Offset-1, 0)]), "\n")
		return instance, nil, fmt.Errorf("line %d is not valid JSON: fix it, or remove the file and run proxmox-mcp setup", line)
	}
	if keys == nil {
		return instance, nil, errors.New("it is not a JSON object: remove it and run proxmox-mcp setup")
	}
	var mistakes []error
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if err := instance.set(key, keys[key]); err != nil {
			mistakes = append(mistakes, err)
		}
		if meant := limitKeys[cmp.Or(limitMeantBy(key), limitMeantBy("PVE_"+key))]; meant != "" && !strings.EqualFold(key, meant) {
			mistakes = append(mistakes, fmt.Errorf("%q is not a key, so it would limit nothing: write %s, or remove it", key, meant))
		}
	}
	if instance.Version > instanceVersion {
		return instance, nil, fmt.Errorf("its format is version %d, and this proxmox-mcp reads up to %d: upgrade proxmox-mcp", instance.Version, instanceVersion)
	}
	return instance, keys, errors.Join(mistakes...)
}

var limitKeys = map[string]string{tierVariable: "accessTier", protectVariable: "protect"}

// set reads one member. A number or a switch may be in quotes, as hands write them.
func (i *Instance) set(key string, value json.RawMessage) error {
	member, _ := json.Marshal(map[string]json.RawMessage{key: value})
	err := json.Unmarshal(member, i)
	if err == nil {
		return nil
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		var text string
		_ = json.Unmarshal(value, &text) // only a type that reads itself from text fails in this way
		return fmt.Errorf("%s: %w", key, withoutValue(err, Variable{}, text))
	}
	bare := strings.TrimSuffix(strings.ToLower(Tidy(string(value))), ".0")
	if bare != string(value) && json.Valid([]byte(bare)) && i.set(key, json.RawMessage(bare)) == nil {
		return nil
	}
	return fmt.Errorf("%s must be %s", wrong.Field, jsonKinds[wrong.Type.Kind()])
}

var jsonKinds = map[reflect.Kind]string{
	reflect.String: "text in quotes", reflect.Int: "a whole number", reflect.Bool: "true or false",
	reflect.Slice: "a list in [ ]", reflect.Map: "an object in { }", reflect.Struct: "an object in { }",
}

// Write stores what [Instance.Encode] returns, for its owner's eyes only.
func (i Instance) Write(path string) error {
	text, err := i.Encode(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return WriteFile(path, text, 0o600)
}

// Encode returns the new content of the file at path. It keeps the unknown keys
// of a file that is there, and refuses to replace one that it cannot read.
func (i Instance) Encode(path string) ([]byte, error) {
	_, keys, err := readInstance(path)
	if errors.Is(err, fs.ErrNotExist) {
		keys, err = map[string]json.RawMessage{}, nil
	}
	if err != nil {
		return nil, err
	}
	for field := range reflect.TypeFor[Instance]().Fields() {
		known, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		maps.DeleteFunc(keys, func(key string, _ json.RawMessage) bool { return strings.EqualFold(key, known) })
	}
	i.Version = instanceVersion
	own, err := json.Marshal(i)
	if err == nil {
		err = json.Unmarshal(own, &keys)
	}
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(keys, "", "  ")
	return append(text, '\n'), err
}
