package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var configWrite = regexp.MustCompile(`^(?:POST|PUT) /nodes/\{node\}/(qemu|lxc)(?:/\{vmid\}/config)?$`)

// review fails while the release brings something that the safety policy has not rated.
func (r *report) review(root string) error {
	rated, err := ratedOperations(filepath.Join(root, riskFile))
	if err != nil {
		return err
	}
	var open []string
	for _, name := range r.newWrites {
		if !rated[name] {
			open = append(open, name+" needs a risk level in "+riskFile)
		}
	}
	for _, key := range r.newKeys {
		if !safety.IsReviewedKey(key[0], key[1]) {
			open = append(open, fmt.Sprintf("the %s config key %s needs a place in safety/configkeys.go", key[0], key[1]))
		}
	}
	if slices.Sort(open); open != nil {
		return errors.New("no file was changed, because the release needs a review:\n  " + strings.Join(slices.Compact(open), "\n  "))
	}
	return nil
}

// ratedOperations returns the endpoints that have a risk level.
func ratedOperations(file string) (map[string]bool, error) {
	src, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rated := map[string]bool{}
	for line := range strings.Lines(string(src)) {
		if columns := strings.Fields(line); len(columns) >= 2 {
			rated[columns[0]+" "+columns[1]] = true
		}
	}
	return rated, nil
}
