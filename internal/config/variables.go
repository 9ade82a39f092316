package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
)

// A Variable is one setting, as the tags of its field describe it.
type Variable struct {
	Name, Default string // env, or reads on a field of the type input
	Also          string // also: another spelling of Name
	Doc           string // doc: whole sentences for the manual
	Example       string // example: a value for .env.example, if not Default
	Range         string // range: the limits of a number, as 1..10
	OneOf         string // oneof: the words that it may be, as "a, b"
	Kind          Kind   // kind
	Section       string // its heading in the manual

	isList bool
	field  []int // in [Settings]; nil for an input
}

// A Kind says how a variable's text is taken. Most have none: they are tidied,
// and refused if they look like a secret.
type Kind string

const (
	KindSecret   Kind = "secret"   // it may hold a token
	KindPassword Kind = "password" // its spaces and quotes count
	KindPath     Kind = "path"     // it may begin with ~, or at the folder of the file that gives it
	KindSystem   Kind = "system"   // it is the system's, so no file sets it
)

// An input documents a variable whose value ends up in other fields.
type input struct{}

// Variables returns every variable, in the order of the manual.
var Variables = sync.OnceValue(func() []Variable {
	var variables []Variable
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		if title := field.Tag.Get("section"); title != "" {
			variables = append(variables, variablesIn(field.Type, title, field.Index)...)
		}
	}
	return variables
})

func variablesIn(section reflect.Type, title string, index []int) []Variable {
	var variables []Variable
	for field := range section.Fields() {
		tag := field.Tag.Get
		name, options, _ := strings.Cut(cmp.Or(tag("env"), tag("reads")), ",")
		_, byDefault, _ := strings.Cut(options, "default=")
		if name != "" {
			variables = append(variables, Variable{
				Name: name, Default: byDefault, Also: tag("also"), Doc: tag("doc"), Example: tag("example"),
				Range: tag("range"), OneOf: tag("oneof"), Kind: Kind(tag("kind")), Section: title,
				isList: field.Type.Kind() == reflect.Slice, field: lo.Ternary(field.IsExported(), slices.Concat(index, field.Index), nil),
			})
		}
	}
	return variables
}

// namesIn returns the variables of one section's struct.
func namesIn[T any]() []string {
	var names []string
	for _, variable := range variablesIn(reflect.TypeFor[T](), "", nil) {
		names = append(names, variable.Name)
	}
	return names
}

func variableNamed(name string) (Variable, bool) {
	i := slices.IndexFunc(Variables(), func(v Variable) bool { return name != "" && (v.Name == name || v.Also == name) })
	if i < 0 {
		return Variable{}, false
	}
	return Variables()[i], true
}
