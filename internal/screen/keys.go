package screen

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// The keys of a US keyboard that are no letter or digit: QEMU's name, the character, and that with shift.
var signKeys = [][3]string{
	{"spc", " "}, {"ret", "\n"}, {"tab", "\t"}, {"minus", "-", "_"}, {"equal", "=", "+"}, {"bracket_left", "[", "{"}, {"bracket_right", "]", "}"},
	{"backslash", `\`, "|"}, {"semicolon", ";", ":"}, {"apostrophe", "'", `"`}, {"grave_accent", "`", "~"}, {"comma", ",", "<"}, {"dot", ".", ">"}, {"slash", "/", "?"},
}

// The keys without a character, and what a terminal gets for each.
var namedKeys = map[string]string{
	"ret": "\r", "spc": " ", "tab": "\t", "esc": "\x1b", "backspace": "\x7f", "up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
	"home": "\x1b[H", "end": "\x1b[F", "insert": "\x1b[2~", "delete": "\x1b[3~", "pgup": "\x1b[5~", "pgdn": "\x1b[6~",
}

var (
	usualNames = map[string]string{"enter": "ret", "return": "ret", "space": "spc", "escape": "esc", "del": "delete", "control": "ctrl", "win": "meta_l", "pageup": "pgup", "pagedown": "pgdn"}
	otherKey   = lazy.Regexp(`^([a-z0-9]|f([1-9]|1[0-2])|ctrl|alt|shift|meta_l|sysrq)$`)
)

// Chord puts a key or a combination, such as Ctrl+Alt+Del, into QEMU's names.
func Chord(written string) (string, error) {
	keys := strings.FieldsFunc(strings.ToLower(written), func(r rune) bool { return r == '-' || r == '+' })
	for i, key := range keys {
		keys[i] = cmp.Or(usualNames[key], key)
	}
	if len(keys) == 0 || !lo.EveryBy(keys, func(key string) bool { return namedKeys[key] != "" || otherKey().MatchString(key) }) {
		return "", errors.New("keys takes such as enter, esc, tab, up, f2, ctrl-c or ctrl-alt-del; give text as type")
	}
	return strings.Join(keys, "-"), nil
}

// Keystrokes returns the chords that type a text on a US keyboard. Its error does not repeat the text.
func Keystrokes(typed string) (chords []string, err error) {
	for i, r := range []rune(typed) {
		sign, isSign := lo.Find(signKeys, func(key [3]string) bool { return key[1] == string(r) || key[2] == string(r) })
		switch digit := strings.IndexRune(")!@#$%^&*(", r); {
		case isSign:
			chords = append(chords, lo.Ternary(sign[1] == string(r), "", "shift-")+sign[0])
		case digit >= 0:
			chords = append(chords, fmt.Sprint("shift-", digit))
		case r > ' ' && r < unicode.MaxASCII:
			chords = append(chords, lo.Ternary(unicode.IsUpper(r), "shift-", "")+string(unicode.ToLower(r)))
		default:
			return nil, fmt.Errorf("character %d of type is not on a US keyboard", i+1)
		}
	}
	return chords, nil
}

// TerminalInput returns what a terminal gets for a text and then some chords.
func TerminalInput(typed string, chords []string) (string, error) {
	input := strings.ReplaceAll(typed, "\n", "\r")
	for _, chord := range chords {
		switch key, control := strings.CutPrefix(chord, "ctrl-"); {
		case len(key) == 1:
			input += lo.Ternary(control, string(rune(key[0]&0x1f)), key)
		case namedKeys[chord] != "":
			input += namedKeys[chord]
		default:
			return "", fmt.Errorf("a terminal has no key %s", chord)
		}
	}
	return input, nil
}
