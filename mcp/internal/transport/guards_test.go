package transport_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyATokenGetsIn(t *testing.T) {
	s := open(t)
	for _, sent := range []string{"", "Bearer", adminToken, "Basic " + adminToken, "Bearer " + adminToken[1:], "Bearer " + adminToken + "0"} {
		for _, route := range [][2]string{{"POST", "/mcp"}, {"GET", "/mcp"}, {"DELETE", "/mcp"}, {"GET", "/sse"}, {"POST", "/sse?sessionid=1"}} {
			got := s.expect(http.StatusUnauthorized, route[0], route[1], ping, "Authorization", sent)
			holds(t, got.Get("WWW-Authenticate"), "Bearer")
			holds(t, got.body, `{"jsonrpc":"2.0","error":{"code":-32000,`, `"id":null`)
		}
	}
	holds(t, s.post(http.StatusOK, callOf("who"), "Authorization", "bearer  "+viewerToken).body, "viewer read-only")
	holds(t, s.post(http.StatusOK, callOf("who")).body, "default full")
	holds(t, open(t, "PVE_ACCESS_TIER", "read-execute").post(http.StatusOK, callOf("who")).body, "default read-execute")
	open(t, "MCP_AUTH_TOKEN", "").post(http.StatusUnauthorized, callOf("who"), "Authorization", "")
}

func TestHostAndOrigin(t *testing.T) {
	s := open(t, "MCP_ALLOWED_HOSTS", "MCP.example.com:8443, 2001:db8::1", "MCP_ALLOWED_ORIGINS", "https://Chat.example.com:443/")
	for status, hosts := range map[int][]string{
		http.StatusOK:        {"localhost", "LOCALHOST:1", "[::1]:8000", "mcp.example.com", "mcp.example.com.:443", "[2001:db8:0::1]", "pve.example.com:3000"},
		http.StatusForbidden: {"other.example.com", "localhost.example.com", "a.mcp.example.com", "localhost,other.example.com", "0.0.0.0:8000", ":8000"},
	} {
		for _, host := range hosts {
			s.post(status, ping, "Host", host)
		}
	}
	for status, origins := range map[int][]string{
		http.StatusOK:        {s.url, "http://localhost", "https://mcp.example.com", "https://chat.example.com"},
		http.StatusForbidden: {"null", "https://other.example.com", "http://chat.example.com", "http://localhost:5173", "https://chat.example.com:8443", "ftp://localhost"},
	} {
		for _, origin := range origins {
			s.post(status, ping, "Origin", origin)
		}
	}
	s.expect(http.StatusForbidden, "GET", "/sse", "", "Host", "other.example.com")
	for origin, shared := range map[string]string{"https://chat.example.com": "https://chat.example.com", "http://localhost": ""} {
		if got := s.expect(http.StatusNoContent, "OPTIONS", "/mcp", "", "Origin", origin, "Authorization", ""); got.Get("Access-Control-Allow-Origin") != shared {
			t.Errorf("%s is told %v", origin, got.Header)
		}
	}
}

func TestBadRequestsGetPlainErrors(t *testing.T) {
	s := open(t, "MCP_TRANSPORT", "http", "MCP_MAX_BODY_SIZE_BYTES", "100", "MCP_MAX_HEADERS_COUNT", "9")
	full := ping + strings.Repeat(" ", 100-len(ping))
	for _, got := range []reply{
		s.post(http.StatusOK, full),
		s.post(http.StatusRequestEntityTooLarge, full+" "),
		s.post(http.StatusRequestEntityTooLarge, full+" ", "Transfer-Encoding", "chunked"),
		s.post(http.StatusUnsupportedMediaType, ping, "Content-Type", "text/plain"),
		s.post(http.StatusRequestHeaderFieldsTooLarge, ping, "A", "1", "B", "2", "C", "3"),
		s.expect(http.StatusMethodNotAllowed, "GET", "/mcp", ""),
		s.expect(http.StatusNotFound, "GET", "/sse", ""),
	} {
		if got.Get("Cache-Control") != "no-store" || got.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("status %d has the headers %v", got.status, got.Header)
		}
	}
	for body, code := range map[string]string{"": "-32700", "{": "-32700", "{}": "-32600", "[]": "-32600", "null": "-32600", "[1]": "-32600"} {
		holds(t, s.post(http.StatusBadRequest, body).body, code)
	}
}

func TestEachTokenHasItsOwnQuota(t *testing.T) {
	s := open(t, "MCP_RATE_LIMIT_MAX", "3", "MCP_RATE_LIMIT_WINDOW_MS", "3600000")
	for _, status := range []int{401, 401, 401, 429} {
		s.post(status, ping, "Authorization", "Bearer wrong")
	}
	if got := s.post(http.StatusOK, ping); got.Get("RateLimit-Limit") != "3" || got.Get("RateLimit-Remaining") != "2" || got.Get("RateLimit-Reset") != "3600" {
		t.Errorf("the headers are %v", got.Header)
	}
	s.post(http.StatusOK, "["+ping+","+callOf("who")+"]")
	if got := s.post(http.StatusTooManyRequests, ping, "X-Forwarded-For", "192.0.2.1"); got.Get("Retry-After") == "" {
		t.Errorf("the headers are %v", got.Header)
	}
	s.post(http.StatusOK, ping, "Authorization", "Bearer "+viewerToken)
	s.expect(http.StatusOK, "GET", "/health", "")
}

func TestAQuotaComesBack(t *testing.T) {
	s := open(t, "MCP_RATE_LIMIT_MAX", "1", "MCP_RATE_LIMIT_WINDOW_MS", "20")
	for range 2 {
		s.post(http.StatusOK, ping)
		time.Sleep(20 * time.Millisecond)
	}
}

func TestARequestThatStallsIsCut(t *testing.T) {
	s := open(t, "MCP_AUTH_TOKEN", "", "MCP_REQUEST_TIMEOUT_MS", "100")
	for _, start := range []string{"POST /mcp HTTP/1.1\r\n", "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{"} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		check(t, err)
		defer conn.Close()
		check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		fmt.Fprint(conn, start)
		if _, err := io.ReadAll(conn); os.IsTimeout(err) {
			t.Errorf("%q was left open", start)
		}
	}
}

func TestProbesAreOpenAndRevealNothing(t *testing.T) {
	stranger := []string{"Authorization", "", "Host", "balancer.example.com"}
	s := open(t)
	holds(t, s.expect(http.StatusOK, "GET", "/health", "", stranger...).body, `{"ok":true,"status":"ok","service":"tiny","mode":"http"}`)
	holds(t, s.expect(http.StatusOK, "GET", "/ready", "", stranger...).body, `{"ok":true,"ready":true}`)

	s = open(t)
	s.down.Store(true)
	s.expect(http.StatusOK, "HEAD", "/health", "", stranger...)
	started := time.Now()
	for range 30 {
		if got := s.expect(http.StatusServiceUnavailable, "GET", "/ready", "", stranger...); got.body != `{"ok":false,"ready":false}`+"\n" {
			t.Fatalf("the body is %s", got.body)
		}
	}
	if asked, took := s.probes.Load(), time.Since(started); float64(asked) > 1+took.Seconds()/2 {
		t.Errorf("Proxmox was asked %d times in %s", asked, took)
	}
}

func TestHTTPS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	lender.Close()
	write := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "pem")
		check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	s := open(t, "MCP_TLS_CERT_FILE", write("CERTIFICATE", lender.Certificate().Raw), "MCP_TLS_KEY_FILE", write("PRIVATE KEY", key))
	s.expect(http.StatusBadRequest, "GET", "/health", "")
	s.url, s.client = strings.Replace(s.url, "http:", "https:", 1), lender.Client()
	s.post(http.StatusOK, ping)
}
