// Command generate merges the API descriptions of Proxmox's products into their
// specs, and generates the typed clients from those. Run it from the repository's root:
//
//	go run ./scripts/generate [flags] [FILE_OR_URL...]
//
// See docs/regenerating.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
)

const (
	summaryFile  = "bin/api-changes.md"
	riskFile     = "safety/operations.tsv"
	clientDir    = "proxmoxapi"
	generatorDir = "scripts/generate"
)

type options struct {
	root    string // holds the spec and the client
	module  string // holds go.mod and the templates
	sources []string
	version string
	trust   trust
	unpin   bool
}

func main() {
	o := options{root: ".", module: "."}
	flag.StringVar(&o.version, "version", "", "release of a description whose file name does not give it, such as 9.2")
	flag.StringVar(&o.trust.fingerprint, "fingerprint", os.Getenv("PROXMOX_TLS_FINGERPRINT"), "SHA-256 fingerprint of the node's certificate")
	flag.StringVar(&o.trust.caFile, "ca", os.Getenv("PROXMOX_CA_FILE"), "PEM file of the authority that signed the node's certificate")
	flag.BoolVar(&o.unpin, "unpin", false, "derive every Go name and type afresh, which may break callers")
	flag.Parse()
	o.sources = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

// run writes nothing until every file is ready.
func run(ctx context.Context, o options, out io.Writer) error {
	sources, err := readSources(ctx, o)
	if err != nil {
		return err
	}
	files, reports := map[string][]byte{}, []*report{}
	for _, p := range products {
		if _, err := os.Stat(filepath.Join(o.root, p.specFile())); p != pve && err != nil && sources[p] == nil {
			continue
		}
		built, err := buildSpec(o, p, sources[p])
		if err != nil {
			return err
		}
		code, err := generateClient(ctx, o.module, p, built.document)
		if err != nil {
			return err
		}
		maps.Copy(files, code)
		files[p.specFile()], reports = built.document, append(reports, built.report)
	}
	changed, err := replaceFiles(o.root, files)
	if err != nil {
		return err
	}
	var summary strings.Builder
	for _, r := range reports {
		r.print(out)
		summary.WriteString(r.summary())
	}
	fmt.Fprintf(out, "Files changed: %d.\n", changed)
	if summary.Len() == 0 {
		return nil
	}
	fmt.Fprintf(out, "%s has a summary for the changelog.\n", summaryFile)
	file := filepath.Join(o.root, summaryFile)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(summary.String()), 0o644))
}

type builtSpec struct {
	document []byte
	report   *report
}

func buildSpec(o options, p product, sources []source) (*builtSpec, error) {
	fixes, err := loadCorrections(o.root, p)
	if err != nil {
		return nil, err
	}
	old, err := loadCommitted(filepath.Join(o.root, p.specFile()))
	if err != nil {
		return nil, err
	}
	declared, typesBefore := old.declared, old.declared.newestTypes()
	if err := mergeSources(declared, p, sources); err != nil {
		return nil, err
	}
	corrected, err := fixes.correct(declared)
	if err != nil {
		return nil, err
	}
	doc := newDocument(p, corrected, declared)
	merged, err := doc.catalog()
	if err != nil {
		return nil, err
	}

	handWritten, err := handWrittenNames(o.root, p)
	if err != nil {
		return nil, err
	}
	if o.unpin {
		old.api = newGoAPI()
	}
	retyped, err := old.api.extend(merged, fixes, handWritten)
	if err != nil {
		return nil, err
	}
	doc.addGoAPI(old.api)

	changes := compare(p, old.merged, merged, old.api)
	if p == pve { // the others have no table of levels, and no guests
		if err := changes.review(o.root); err != nil {
			return nil, err
		}
	}
	changes.retyped, changes.unused = retyped, fixes.unused()
	changes.addRedeclared(typesBefore, declared.newestTypes())
	return &builtSpec{doc.marshal(), changes}, nil
}
