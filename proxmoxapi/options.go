package proxmoxapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// An Option changes how [New] sets up a client.
type Option func(*settings) error

type settings struct {
	token    *apiToken
	password *passwordLogin
	trust    trust
	product  product

	proxy        func(*http.Request) (*url.URL, error)
	headers      http.Header
	roundTripper http.RoundTripper
	observe      func(context.Context, Try)
	secondFactor func(context.Context) (string, error)

	port        int
	timeout     time.Duration
	retries     int
	retryBase   time.Duration
	maxInFlight int
}

func defaultSettings() settings {
	return settings{
		product: virtualEnvironment,
		// Proxmox gives up on a silent node after 30 s, and its answer says more than ours.
		timeout:     40 * time.Second,
		retries:     2,
		retryBase:   200 * time.Millisecond,
		maxInFlight: 3, // a node has three workers
	}
}

// WithPort sets the port of addresses that name none. Zero keeps the
// product's own, which is 8006 for Proxmox VE.
func WithPort(port int) Option {
	return func(s *settings) error {
		if port < 0 || port > 65535 {
			return fmt.Errorf("port %d is not between 1 and 65535", port)
		}
		s.port = cmp.Or(port, s.port)
		return nil
	}
}

// WithProxy connects through the proxy that choose names, such as
// [http.ProxyFromEnvironment]. Proxmox's certificate is checked as without one.
func WithProxy(choose func(*http.Request) (*url.URL, error)) Option {
	return func(s *settings) error {
		s.proxy = choose
		return nil
	}
}

var (
	headerName = regexp.MustCompile(`^[\w.-]+$`)
	ownHeaders = []string{"Authorization", "Csrfpreventiontoken", "Host", "Content-Type", "Content-Length", "Transfer-Encoding"}
)

// WithHeaders adds headers to every request, as an access proxy may want. Their values are kept out of errors.
func WithHeaders(headers http.Header) Option {
	return func(s *settings) error {
		for name, values := range headers {
			switch {
			case !headerName.MatchString(name) || strings.ContainsFunc(strings.Join(values, ""), unicode.IsControl):
				return errors.New("a header's name may hold only letters, digits and hyphens, and its value no line break")
			case slices.Contains(ownHeaders, http.CanonicalHeaderKey(name)):
				return fmt.Errorf("the header %s belongs to the request itself, and cannot be added", name)
			}
		}
		s.headers = headers.Clone()
		return nil
	}
}

// WithTransport sends every request through a transport of your own, which then
// answers for TLS and proxies. It must not repeat a write.
func WithTransport(transport http.RoundTripper) Option {
	return func(s *settings) error {
		s.roundTripper = cmp.Or(transport, http.DefaultTransport)
		return nil
	}
}

// WithHTTPClient is [WithTransport] and [WithTimeout] with the values of a client.
// Its cookie jar is not used, and redirects are still not followed.
func WithHTTPClient(client *http.Client) Option {
	return func(s *settings) error {
		client := cmp.Or(client, http.DefaultClient)
		return cmp.Or(WithTransport(client.Transport)(s), WithTimeout(client.Timeout)(s))
	}
}

// A Try is one HTTP request that has ended. It holds no parameter, header or answer, and so no secret.
type Try struct {
	Host, Method, Path string
	Status             int    // of HTTP, or 0 if no answer came
	Error              string // empty if it succeeded
	Began              time.Time
	Took               time.Duration
}

// WithObserver calls observe after each try, logins and retries included, for logs,
// metrics and traces. It gets the call's context, and may be called concurrently.
func WithObserver(observe func(context.Context, Try)) Option {
	return func(s *settings) error {
		s.observe = observe
		return nil
	}
}

// WithTimeout bounds each try of a request. Uploads and streams may take any
// time, as long as they do not stall for this long. Zero keeps 40 seconds.
func WithTimeout(timeout time.Duration) Option {
	return func(s *settings) error {
		if timeout < 0 {
			return fmt.Errorf("timeout %s is negative", timeout)
		}
		s.timeout = cmp.Or(timeout, s.timeout)
		return nil
	}
}

// WithRetries sets how often a request is tried again after a temporary error,
// and the pause before the first retry, which then doubles. The default is 2
// retries and 200 ms. Failover does not count as a retry, and a write is only
// ever repeated when it cannot have arrived.
func WithRetries(retries int, base time.Duration) Option {
	return func(s *settings) error {
		if retries < 0 || base < 0 {
			return errors.New("neither the number of retries nor their pause can be negative")
		}
		s.retries, s.retryBase = retries, base
		return nil
	}
}

// WithMaxInFlight bounds the requests in flight for each node. Requests that
// name no node share one more allowance of that size. Zero keeps 3.
func WithMaxInFlight(requests int) Option {
	return func(s *settings) error {
		if requests < 0 {
			return fmt.Errorf("the bound on requests in flight, %d, is negative", requests)
		}
		s.maxInFlight = cmp.Or(requests, s.maxInFlight)
		return nil
	}
}
