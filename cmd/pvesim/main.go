// Command pvesim serves a simulated Proxmox VE cluster on a loopback port, and
// prints the variables by which to reach it.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("pvesim", flag.ExitOnError)
	port := flags.Int("port", 8006, "loopback `port` to serve on; 0 takes a free one")
	release := flags.String("release", "", "`version` of Proxmox VE, such as 8.4 (default the newest)")
	taskDuration := flags.Duration("task-duration", time.Second, "how long each task runs")
	empty := flags.Bool("empty", false, "serve one node without guests, in place of the demo cluster")
	untidy := flags.Bool("untidy", false, "serve the untidy cluster, in place of the demo cluster")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("pvesim: unexpected argument %q: see pvesim -help", flags.Arg(0))
	}

	options := []pvesim.Option{pvesim.Port(*port), pvesim.TaskDuration(*taskDuration)}
	if *release != "" {
		options = append(options, pvesim.Release(*release))
	}
	switch {
	case *untidy:
		options = append(options, pvesim.Untidy())
	case !*empty:
		options = append(options, pvesim.Demo())
	}
	sim := pvesim.New(options...)
	if err := sim.Start(); err != nil {
		return err
	}
	defer sim.Close()

	address, err := url.Parse(sim.URL())
	if err != nil {
		return err
	}
	user, token, _ := strings.Cut(pvesim.TokenID, "!")
	fmt.Fprintf(stdout, `export PROXMOX_HOST=%s
export PROXMOX_PORT=%s
export PROXMOX_USER=%s
export PROXMOX_TOKEN_NAME=%s
export PROXMOX_TOKEN_VALUE=%s
export PROXMOX_TLS_FINGERPRINT=%s
`, address.Hostname(), address.Port(), user, token, pvesim.TokenSecret, sim.Fingerprint())
	fmt.Fprintf(stderr, "Serving a simulated cluster at %s. Press Ctrl-C to stop.\n", address)
	<-ctx.Done()
	return nil
}
