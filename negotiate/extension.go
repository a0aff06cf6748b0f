package negotiate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/value"
)

// Extensions are what CompressedData can do beyond the proposal when pgpress is
// at both ends. Against any other peer they fall away.
type Extensions struct {
	// Columns turns rows into columns before zstd, and back after it.
	Columns bool
	// ScopeAll compresses every message, both ways, in one long frame. Poolers
	// then see nothing, and lengths leak more.
	ScopeAll bool
}

type extension struct {
	name string // in the acknowledgement, and after the prefix in its option
	// version is the option's value. Ends that differ in it do without the extension.
	version string
	field   func(*Extensions) *bool
	allowed func(*guc.Settings) bool
}

var extensions = []extension{
	{"columns", "2", func(e *Extensions) *bool { return &e.Columns }, func(s *guc.Settings) bool { return s.AllowColumns }},
	{"scope_all", "1", func(e *Extensions) *bool { return &e.ScopeAll }, func(s *guc.Settings) bool { return s.AllowScopeAll }},
}

func (x extension) option() string { return optionPrefix + x.name }

// list returns the extensions that are on.
func (e Extensions) list() []extension {
	return slices.DeleteFunc(slices.Clone(extensions), func(x extension) bool { return !*x.field(&e) })
}

// grantExtensions returns those that a client asks for and the settings allow.
func grantExtensions(parameters map[string]string, settings *guc.Settings) (granted Extensions) {
	for _, x := range extensions {
		*x.field(&granted) = parameters[x.option()] == x.version && x.allowed(settings)
	}
	return granted
}

// acknowledged returns those of e that are among an acknowledgement's items.
func (e Extensions) acknowledged(items []string) (named Extensions) {
	for _, x := range e.list() {
		*x.field(&named) = slices.Contains(items, x.name)
	}
	return named
}

func (o *Offer) setColumns(text string) (err error) {
	o.Columns, err = value.Bool(text)
	return err
}

func (o *Offer) setScope(text string) error {
	if o.ScopeAll = strings.EqualFold(text, "all"); !o.ScopeAll && !strings.EqualFold(text, "rows") {
		return fmt.Errorf("unknown scope %q (use rows or all)", text)
	}
	return nil
}
