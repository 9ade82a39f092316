package api

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var apiSearch = tool.Read("api_search", "Find endpoints of the Proxmox API by plain words, such as: add a user.", search).Titled("Search the API")

type searchIn struct {
	Query string `json:"query" jsonschema:"maxLength=300"`
	tool.Page
}

var ownWords = map[spec.Product]string{
	spec.PDM: "remote, resources, qemu, lxc, sdn or subscription",
	spec.PVE: "qemu, lxc, vzdump, storage, acl or sdn",
	spec.PBS: "datastore, snapshots, prune, sync, verify or tape",
	spec.PMG: "quarantine, ruledb, postfix, tracker or statistics",
}

func search(ctx context.Context, c *reader.View, in searchIn) (string, error) {
	catalog, err := c.Described(ctx)
	if err != nil {
		return "", err
	}
	found := rankOperations(catalog.Operations(), in.Query)
	if len(found) == 0 {
		return "No endpoint matches. Try Proxmox's own word for the thing, such as " + ownWords[c.Product] + ".", nil
	}
	rows := make([][]string, len(found))
	for i, operation := range found {
		rows[i] = []string{
			operation.Method + " " + operation.Path, safety.RateOperation(operation).Level.String(),
			text.Shorten(cmp.Or(operation.Description, aboutOf(operation).text), 80),
		}
	}
	var d text.Doc
	err = in.Table(&d, []string{"ENDPOINT", "RISK", "ABOUT"}, rows, 8)
	return d.String(), err
}

// How much a word counts, by where an operation has it.
const (
	inLastSegment = 2.6
	inPath        = 2.0
	inAbout       = 2.0
	inDescription = 1.2
	inParams      = 0.6
)

// rankOperations orders operations by how well they answer a question. Rare
// words count most, the verb picks the method, and parts of a path that were
// not asked for count against it.
func rankOperations(operations []*spec.Operation, query string) []*spec.Operation {
	terms, method := parseQuery(query)
	documents := make([]map[string]float64, len(operations))
	for i, operation := range operations {
		documents[i] = weightedWords(operation)
	}

	scores, weights := map[*spec.Operation]float64{}, make([]float64, len(operations))
	for _, spellings := range terms {
		frequency := 1.0
		for i, document := range documents {
			weights[i] = 0
			for _, word := range spellings {
				weights[i] = max(weights[i], document[word])
			}
			frequency += min(weights[i]/inPath, 1)
		}
		rarity := math.Log(1 + float64(len(operations))/frequency)
		for i, weight := range weights {
			scores[operations[i]] += weight * rarity
		}
	}

	asked := slices.Concat(terms...)
	found := slices.DeleteFunc(slices.Clone(operations), func(operation *spec.Operation) bool { return scores[operation] == 0 })
	for _, operation := range found {
		scores[operation] *= fit(operation, asked, method)
	}
	slices.SortStableFunc(found, func(a, b *spec.Operation) int { return cmp.Compare(scores[b], scores[a]) })
	return found
}

// fit is how far an operation is the plain answer, whatever words it shares.
func fit(operation *spec.Operation, asked []string, method string) float64 {
	factor := math.Pow(0.99, float64(strings.Count(operation.Path, "{")))
	for _, segment := range literalSegments(operation.Path) {
		if !slices.ContainsFunc(words(segment), func(word string) bool { return slices.Contains(asked, word) }) {
			factor *= 0.94
		}
	}
	switch {
	case isIndex(operation):
		factor *= 0.4
	case operation.Method == method:
		factor *= 1.35
	case method == "" && operation.Method == http.MethodGet:
		factor *= 1.05
	case method != "" && method != http.MethodGet && operation.Method != http.MethodGet && operation.Method != http.MethodDelete:
		factor *= 1.15 // people do not know which writes are POST and which PUT
	}
	return factor
}

func weightedWords(operation *spec.Operation) map[string]float64 {
	weights := map[string]float64{}
	add := func(s string, weight float64) {
		for _, word := range words(s) {
			weights[word] = max(weights[word], weight)
		}
	}
	for name := range operation.Params.Properties {
		add(name, inParams)
	}
	about := aboutOf(operation)
	add(about.text+" "+about.keywords, inAbout)
	add(operation.Description, inDescription)
	add(placeholder().ReplaceAllString(operation.Path, ""), inPath)
	if segments := literalSegments(operation.Path); len(segments) > 0 {
		add(segments[len(segments)-1], inLastSegment)
	}
	return weights
}

// literalSegments leaves out the /nodes or /cluster that most paths start with.
func literalSegments(path string) []string {
	segments := slices.DeleteFunc(strings.Split(path, "/"), func(s string) bool { return s == "" || s[0] == '{' })
	if len(segments) > 1 && slices.Contains([]string{"nodes", "cluster", "access"}, segments[0]) {
		return segments[1:]
	}
	return segments
}
