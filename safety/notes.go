package safety

import (
	"net/url"
	"strings"
)

// noteParams names the parameter that replaces the notes of the object at a route.
var noteParams = map[string]struct{ param, whose string }{
	"PUT /nodes/{node}/config":                             {"description", "the node's"},
	"PUT guest/snapshot/{snapname}/config":                 {"description", "the snapshot's"},
	"PUT /nodes/{node}/storage/{storage}/content/{volume}": {"notes", "the backup's"},
}

func (a *assessment) rateObjectNotes() error {
	notes, ok := noteParams[a.route]
	if !ok || !a.params.touches(notes.param) {
		return nil
	}
	path := a.req.Operation.Path
	for name := range a.params {
		path = strings.Replace(path, "{"+name+"}", url.PathEscape(a.params.text(name)), 1)
	}
	if object, err := a.cluster.object(path, nil); err != nil {
		a.raise(Destructive, "%s present notes, which could not be read", notes.whose)
	} else {
		a.rateNotes(notes.whose, object.text(notes.param), a.params.text(notes.param))
	}
	return nil
}

// rateNotes passes first notes, and new ones that keep every line of the old.
func (a *assessment) rateNotes(whose, was, now string) {
	for line := range strings.Lines(was) {
		if !strings.Contains(now, strings.TrimSpace(line)) {
			a.raise(Destructive, "%s present notes", whose)
			return
		}
	}
}
