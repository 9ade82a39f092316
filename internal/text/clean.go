// Package text writes the compact prose and tables of tool results, and keeps
// what came from the cluster from passing for either.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes untrusted text safe inside one line: breaks and tabs become
// spaces, and what could move the cursor, reorder or hide text is dropped.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case invisible(r):
			return -1
		}
		return r
	}, s)
}

// Plain drops the same characters as Line, but keeps line feeds and tabs.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case invisible(r):
			return -1
		}
		return r
	}, s)
}

func invisible(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Quote sets untrusted lines behind a bar, so that none reads as our own.
func Quote(s string) string {
	return "| " + strings.ReplaceAll(strings.TrimRight(Plain(s), "\n"), "\n", "\n| ")
}

// Head returns at most the first n bytes of s, without splitting a character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:max(n, 0)]
}

// Shorten returns s, or its first n bytes and an ellipsis.
func Shorten(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Head(s, n) + "…"
}
