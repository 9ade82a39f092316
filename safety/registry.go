package safety

import (
	_ "embed" // the registry
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

//go:embed operations.tsv
var operationsTSV string

// A row is the registry's entry for one operation.
type row struct {
	Rating
	phrase string // why it is high, or what it destroys
}

var registry = sync.OnceValue(func() map[string]row {
	rows, err := parseRegistry(operationsTSV)
	if err != nil {
		panic(err) // the file is embedded, so the tests have seen it
	}
	return rows
})

func parseRegistry(tsv string) (map[string]row, error) {
	rows := map[string]row{}
	for line := range strings.Lines(tsv) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		columns := strings.SplitN(line, "\t", 6)
		if len(columns) < 5 {
			return nil, fmt.Errorf("operations.tsv: %q needs a method, a path, a level, a tier and a category, with tabs between", line)
		}
		route := columns[0] + " " + columns[1]
		if _, twice := rows[route]; twice {
			return nil, fmt.Errorf("operations.tsv: %s has two rows", route)
		}
		r := row{phrase: strings.Join(columns[5:], "")}
		if err := errors.Join(
			r.Level.UnmarshalText([]byte(columns[2])),
			r.Tier.UnmarshalText([]byte(columns[3])),
			r.Category.UnmarshalText([]byte(columns[4])),
		); err != nil {
			return nil, fmt.Errorf("operations.tsv: %s: %w", route, err)
		}
		rows[route] = r
	}
	return rows, nil
}

// Rate returns the least that an operation risks, whatever its parameters. The
// path is a template, such as /nodes/{node}/status.
//
// An operation that the registry lacks is low for a GET that names no address
// or file, destructive for a DELETE, and otherwise high.
func Rate(method, path string) Rating {
	r, _ := rowOf(method, path)
	return r.Rating
}

// RateOperation is [Rate] for an operation of any product. Those of Backup
// Server and Mail Gateway count as unreviewed, are destructive where they lose
// backups or mail, and high where they read them.
func RateOperation(operation *spec.Operation) Rating {
	r, _ := rowFor(operation, nil)
	return r.Rating
}

func rowFor(operation *spec.Operation, params settings) (r row, reviewed bool) {
	if operation.Product != spec.PVE {
		return productRow(operation, params), false
	}
	return rowOf(operation.Method, operation.Path)
}

// reachesOut matches a path or a parameter's name that suggests an address, a
// file or a console.
var reachesOut = lazy.Regexp(`(?i)(^|[^a-z])(ur[il]|server\d*|host(name)?|addr(ess)?|portal|endpoint|reference|` +
	`dir(ectory)?|file(name|path)?|path|download|extract|scan|[a-z]*websocket)($|[^a-z])`)

const (
	unreviewedRead = "this read has not been reviewed, and names an address or a file"
	unreviewedLoss = "whatever this operation deletes: it has not been reviewed"
)

func rowOf(method, path string) (r row, reviewed bool) {
	if r, reviewed = registry()[method+" "+path]; reviewed {
		return r, true
	}
	return unreviewedRow(method, path, nearestCategory(path)), false
}

func unreviewedRow(method, path string, category Category) row {
	switch {
	case method == http.MethodDelete:
		return row{Rating{Destructive, Full, category}, unreviewedLoss}
	case method != http.MethodGet:
		return row{Rating{High, Full, category}, "this operation has not been reviewed"}
	case reachesOut().MatchString(path):
		return row{Rating{High, Full, category}, unreviewedRead}
	}
	return row{Rating: Rating{Low, ReadOnly, category}}
}

// nearestCategory returns the category of the closest index above a path.
func nearestCategory(path string) Category {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if r, ok := registry()["GET "+path[:end]]; ok {
			return r.Category
		}
	}
	return "cluster"
}
