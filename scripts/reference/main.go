// Command reference writes the pages of the manual that are made from the code.
// Run it from the repository's root, as make docs does.
package main

import (
	"fmt"
	"os"
)

// pages are the generated files, by path.
var pages = map[string]func() (string, error){
	"docs/tools.md":         toolsPage,
	"docs/configuration.md": configurationPage,
	"mcp/schemas.gen.tsv":   coreSchemas,
	".env.example":          envExample,
	".mcp.json.example":     clientExample,
}

func main() {
	for path, write := range pages {
		content, err := write()
		if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", path, err)
			os.Exit(1)
		}
	}
}
