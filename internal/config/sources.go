package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

const (
	hostVariable     = "PROXMOX_HOST"
	instanceVariable = "NANDI_PROXMOX_CONFIG" // it also stands for the instance file in a mistake
	envFileFlag      = "--env-file"
)

// A Lookup returns a variable's value, as [os.LookupEnv] does.
type Lookup func(name string) (string, bool)

func lookupIn(variables map[string]string) Lookup {
	return func(name string) (string, bool) { return variables[name], variables[name] != "" }
}

// Sources are the places that settings come from.
type Sources struct {
	Lookup   Lookup   // the environment
	Names    []string // the names in it, to notice a misspelt one
	Dir      string   // the project's folder, or "" for none
	EnvFile  string   // --env-file
	Instance string   // --name
	Clusters string   // --clusters

	Toolset   string // the default, if not core
	Simulated bool   // the caller brings the connection, so none is read

	AccountHome func() string // asked for the state folder where the environment has no home
}

// An Origin says where the connection came from.
type Origin struct {
	Instance *InstanceFile `env:",noinit"` // the instance file that was read, if any
	EnvFile  string        // the .env file that was read, if any

	hostInEnvFile bool
}

func (o Origin) String() string {
	switch {
	case o.Instance != nil:
		return "the instance " + o.Instance.Name + " (" + o.Instance.Path + ")"
	case o.hostInEnvFile:
		return o.EnvFile
	}
	return "the environment"
}

// Home returns the user's home folder, or "".
func (s Sources) Home() string {
	profile, _ := s.Lookup("USERPROFILE")
	home, _ := s.Lookup("HOME")
	return cmp.Or(profile, home)
}

// A reading gathers the sources.
type reading struct {
	Sources
	layers   []layer // the highest first
	origin   Origin
	instance Instance
	several  []InstanceFile // each is read apart
	mistakes mistakes
	warnings []string
}

func (s Sources) read() *reading {
	r := s.readEnvironment()
	given := r.layers[0]
	if s.EnvFile != "" || s.Dir != "" && s.Instance == "" && !s.Simulated && !given.has(hostVariable) && !given.has(instanceVariable) && !given.has(clustersVariable) {
		r.readEnvFile()
	}
	if s.Simulated {
		for _, l := range r.layers {
			l.drop(lo.Without(append(namesIn[Connection](), namesIn[SSH]()...), clustersVariable)...)
		}
		return r
	}
	given = r.merged()
	if s.Instance == "" && given.has(clustersVariable) {
		r.chooseClusters(given)
		return r
	}
	if s.Instance == "" && given.has(instanceVariable) {
		r.Toolset = cmp.Or(r.Toolset, "nandi")
	}
	r.readInstance(given)
	return r
}

func (s Sources) readEnvironment() *reading {
	r := &reading{Sources: s}
	r.layers = []layer{place{lookup: s.Lookup, describe: func(name string) string { return name }, dir: s.Dir, home: s.Home()}.read()}
	if s.Clusters != "" {
		r.layers[0][clustersVariable] = value{text: s.Clusters, source: "--clusters"}
	}
	r.noticeMisspelt(s.Names)
	return r
}

// readEnvFile reads the file that --env-file names, or else the one in the project.
func (r *reading) readEnvFile() {
	path, found := place{dir: r.Dir, home: r.Home()}.resolve(cmp.Or(r.EnvFile, ".env")), r.EnvFile == ""
	if info, err := os.Stat(path); found && (!exists(path) || err == nil && info.IsDir()) {
		return // a folder of that name is Python's
	}
	text, err := readText(path)
	if err != nil {
		r.mistakes = append(r.mistakes, mistake{envFileFlag, path, err})
		return
	}
	variables, bad := parseDotenv(text)
	r.noticeMisspelt(slices.Sorted(maps.Keys(variables)))
	if found && r.hasOwnConnection() {
		if variables[hostVariable] != "" || variables[instanceVariable] != "" || variables[clustersVariable] != "" {
			r.warn("the connection in %s is not used, since you have a secret or an instance of your own: to use that file, name it with --env-file", path)
		}
		maps.DeleteFunc(variables, func(name, _ string) bool { return !slices.Contains(limits, name) })
		bad = nil // the file may be another program's
	}
	for _, err := range bad {
		r.mistakes = append(r.mistakes, mistake{source: path, cause: err})
	}
	from := place{lookup: lookupIn(variables), describe: func(name string) string { return name + " in " + path }, dir: filepath.Dir(path), home: r.Home()}
	for _, name := range []string{"PROXMOX_TOKEN_FILE", instanceVariable} {
		if !found || variables[name] == "" {
			continue
		}
		if err := r.checkInProject(from.resolve(Tidy(variables[name]))); err != nil {
			r.mistakes = append(r.mistakes, mistake{envFileFlag, from.describe(name), err})
			return
		}
	}
	own := from.read()
	for _, variable := range Variables() {
		if variable.Kind == KindSystem {
			own.drop(variable.Name)
		}
	}
	if found {
		r.dropLoosening(own, envFileFlag)
	}
	if found && !own.has(hostVariable) {
		own.drop("PROXMOX_MCP_STATE_DIR") // it would hide the freeze of a connection that is not its own
	}
	if host, ok := r.layers[0][hostVariable]; ok && own.has(hostVariable) && own[hostVariable].text != host.text {
		r.warn("PROXMOX_HOST is set in the environment, so the one in %s is not used", path)
	}
	r.origin = Origin{EnvFile: path, hostInEnvFile: own.has(hostVariable) && !r.layers[0].has(hostVariable)}
	r.layers = append(r.layers, own)
}

// readInstance reads the instance that is named. With none named and no host
// given it looks for one, so a stored secret never goes to a host of another source.
func (r *reading) readInstance(given layer) {
	var file InstanceFile
	var err error
	path, named := given[instanceVariable]
	switch {
	case r.Instance != "" || !named && !given.has(hostVariable):
		named = r.Instance != ""
		if file, err = r.FindInstance(r.Instance); !named && errors.Is(err, ErrNoInstance) {
			return
		}
	case !named || path.err != nil:
		return
	default:
		file = r.fileAt(path.text)
	}
	byUser := r.Instance != "" || r.layers[0].has(instanceVariable) || named && r.EnvFile != ""
	if err == nil {
		err = r.useInstance(file, named, byUser)
	}
	if r.Instance == "" && errors.Is(err, fs.ErrNotExist) && named {
		err = fmt.Errorf("%s: %w: correct the path, or run proxmox-mcp setup", path.source, err)
	}
	r.failOnInstance(err)
}

func (r *reading) failOnInstance(err error) {
	if err != nil {
		r.mistakes = append(r.mistakes, mistake{variable: instanceVariable, cause: err})
	}
}

// useInstance reads a file. One of a project is not trusted unless the user named it.
func (r *reading) useInstance(file InstanceFile, named, byUser bool) error {
	found := !byUser && file.Scope == ScopeProject
	if found && r.hasOwnSecret() {
		return fmt.Errorf("%s was only found in this folder, so it gets no secret from the environment: set PROXMOX_HOST, or name the instance with --name", file.Path)
	}
	r.origin.Instance = &file
	instance, err := ReadInstance(file.Path)
	if err != nil {
		return err
	}
	if own := r.addInstance(instance, file, named); found {
		r.dropLoosening(own, "--name")
	}
	return nil
}

func (r *reading) addInstance(instance Instance, file InstanceFile, named bool) layer {
	r.instance, r.origin.Instance = instance, &file
	own := instance.layer(file.Path, r.Home())
	if !named {
		r.layers = append(r.layers, own)
		return own
	}
	for _, l := range r.layers {
		if host, ok := l[hostVariable]; ok {
			// What stands beside another host is meant for that cluster.
			r.warn("%s and the rest of its connection are not used, since %s is named", host.source, r.origin)
			l.drop(connectionVariables()...)
		}
		l.drop(instanceVariable, realmVariable, passwordVariable, "PROXMOX_PORT", "PROXMOX_VERIFY_SSL")
	}
	r.layers = slices.Insert(r.layers, 0, own)
	return own
}

// merged returns each variable from the highest layer that has it, and each stored limit at its strictest.
func (r *reading) merged() layer {
	all := layer{}
	for _, l := range slices.Backward(r.layers) {
		if l.has(passwordVariable) {
			all.drop(nameVariable, secretVariable)
		}
		if strings.Contains(l[userVariable].text, "@") {
			all.drop(realmVariable)
		}
		maps.Copy(all, l)
		if l.has(secretVariable) {
			all.drop(passwordVariable)
		}
	}
	all.foldRealm()
	all.tighten(r.layers)
	return all
}

func (r *reading) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}
