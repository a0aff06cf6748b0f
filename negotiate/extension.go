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
	// Columns sends rows as columns, each in a coding that suits its values.
	Columns bool
	// Repeats sends an index in place of SQL text, a RowDescription or another
	// message that was seen before. Values are never matched.
	Repeats bool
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
	{
		name:    "columns",
		version: "3",
		field:   func(e *Extensions) *bool { return &e.Columns },
		allowed: func(s *guc.Settings) bool { return s.AllowColumns },
	},
	{
		name:    "repeats",
		version: "2",
		field:   func(e *Extensions) *bool { return &e.Repeats },
		allowed: func(s *guc.Settings) bool { return s.AllowRepeats },
	},
	{
		name:    "scope_all",
		version: "1",
		field:   func(e *Extensions) *bool { return &e.ScopeAll },
		allowed: func(s *guc.Settings) bool { return s.AllowScopeAll },
	},
}

func (x extension) option() string { return optionPrefix + x.name }

// list returns the extensions that are on.
func (e Extensions) list() []extension {
	return slices.DeleteFunc(slices.Clone(extensions), func(x extension) bool { return !*x.field(&e) })
}

// Names lists the extensions that are on, as the acknowledgement and the metrics name them.
func (e Extensions) Names() []string {
	names := []string{}
	for _, x := range e.list() {
		names = append(names, x.name)
	}
	return names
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

// WithDefaultExtensions returns the Offer as pgwire.Client makes it. An Offer that
// names no format, and comes out as CompressedData, gains columns and repeats unless
// a keyword has turned them off. Turning off columns turns off both.
//
// A program that decodes wrappers itself cannot read these extensions, and should
// send the [Offer.Parameters] of an Offer without them.
func (o Offer) WithDefaultExtensions() Offer {
	if o.Format == NoFormat && o.format() == CompressedData && !o.turnedOff.Columns {
		o.Columns = true
		o.Repeats = o.Repeats || !o.turnedOff.Repeats
	}
	return o
}

func (o *Offer) setColumns(text string) (err error) {
	o.Columns, err = value.Bool(text)
	o.turnedOff.Columns = !o.Columns
	return err
}

func (o *Offer) setRepeats(text string) (err error) {
	o.Repeats, err = value.Bool(text)
	o.turnedOff.Repeats = !o.Repeats
	return err
}

func (o *Offer) setScope(text string) error {
	o.ScopeAll = strings.EqualFold(text, "all")
	if !o.ScopeAll && !strings.EqualFold(text, "rows") {
		return fmt.Errorf("unknown scope %q (use rows or all)", text)
	}
	return nil
}
