package cli

import (
	"errors"
	"io"
	"testing"
)

func TestExitCodesForMonitoring(t *testing.T) {
	app := &App{Out: io.Discard}
	for headline, want := range map[string]error{
		"Healthy: 0 critical, 0 warnings and 3 info from 104 checks.":                          nil,
		"0 critical, 1 warning and 0 info from 104 checks.":                                    exitStatus(1),
		"10 critical, 2 warnings and 0 info from 104 checks. Not everything could be checked.": exitStatus(2),
		"0 critical, 0 warnings and 1 info from 104 checks. Not everything could be checked.":  exitStatus(3),
		"GET /cluster/resources: no address worked":                                            exitStatus(3),
	} {
		if got := app.healthStatus(headline+"\nmore", nil); !errors.Is(got, want) {
			t.Errorf("%s: %v, want %v", headline, got, want)
		}
	}
}
