package negotiate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/value"
)

// An Agreement is a server's answer to a startup packet.
type Agreement struct {
	// Terms are what any server can honour, even one that forwards wrappers or
	// decodes them itself. They never include columns or repeats: see [Agreement.Paired].
	Terms
	// Settings are the connection's, for SET and SHOW. They are never nil.
	Settings *guc.Session
	// Reply, unless it is nil, must be the server's first message. It names
	// every protocol option that was not accepted, pgpress's or not, and a
	// version no newer than 3.2.
	Reply *pgproto3.NegotiateProtocolVersion

	granted Extensions // all that the client asked for and the settings allow
}

// Paired returns the terms of a connection that a pgwire.Conn carries, or a
// pgwire.CompressWriter with its paired Reader. They add columns and repeats, which
// clients offer by default and which nothing else can decode.
func (a *Agreement) Paired() Terms {
	terms := a.Terms
	if terms.Format == CompressedData {
		terms.Columns = terms.Columns || a.granted.Columns
		terms.Repeats = terms.Repeats || a.granted.Repeats
	}
	return terms
}

// Server answers a client's startup packet. A client that offers nothing, or
// nothing that the settings allow, gets an Agreement with no format. Only a bad
// or impossible setting is an error: a [*guc.Error], to be sent as FATAL.
func Server(msg *pgproto3.StartupMessage, settings guc.Settings) (*Agreement, error) {
	r := readRequest(msg.Parameters)
	a := &Agreement{Terms: r.choose(&settings)}
	if a.Format == CompressedData {
		settings.Compression = startingZstd(settings.Compression)
		a.granted = grantExtensions(msg.Parameters, &settings)
		a.ScopeAll = a.granted.ScopeAll
	}
	if a.ScopeAll {
		settings.Threshold = 0 // Short messages are what it is for.
	}
	accepted := a.Paired().options()
	if a.Format != NoFormat && msg.Parameters[optionAdaptive] == "1" {
		accepted = append(accepted, optionAdaptive)
		settings.Adaptive = true
	}
	if a.Format != NoFormat && msg.Parameters[optionTransactionFrame] == "1" {
		accepted = append(accepted, optionTransactionFrame)
		settings.TransactionFrame = true
	}
	if method, ok := r.grantPreference(a.Format, &settings); ok {
		accepted = append(accepted, optionPrefer)
		r.assignments = slices.Insert(r.assignments, 0, startup.Parameter{Name: settingMethod, Value: method.String()})
	}
	var err error
	a.Settings, err = guc.NewSession(settings, r.assignments, a.usable(r.algorithms))
	if err != nil {
		return nil, err
	}
	a.Reply = reply(msg, accepted)
	return a, nil
}

// usable returns the test of whether the connection can have a method now. Reloaded
// settings may forbid terms that were agreed before.
func (a *Agreement) usable(offered []compress.Algorithm) func(compress.Method) error {
	canReceive := receivable(a.Terms, offered)
	return func(m compress.Method) error {
		if a.Settings != nil && a.Format == CompressedData {
			switch current := a.Settings.Current(); {
			case !current.AllowCompressedData:
				return errors.New("protocol_compression has been turned off")
			case a.ScopeAll && !current.AllowScopeAll:
				return errors.New("pgpress.allow_scope_all has been turned off")
			}
		}
		return canReceive(m)
	}
}

// A request is what a startup packet says about compression.
type request struct {
	offered     bool // either option is present
	data        bool
	algorithms  []compress.Algorithm // for CompressedMessages
	preferred   compress.Method
	assignments []startup.Parameter
}

func readRequest(parameters map[string]string) request {
	data, hasData := parameters[optionData]
	list, hasMessages := parameters[optionMessages]
	// The value must be exact: Redshift's driver sends others, and means
	// something else by a wrapper.
	r := request{offered: hasData || hasMessages, data: data == "zstd"}
	for _, name := range value.List(list) {
		if a, err := compress.ParseAlgorithm(name); err == nil && a != compress.None {
			r.algorithms = append(r.algorithms, a)
		}
	}
	r.preferred, _ = compress.ParseMethod(parameters[optionPrefer]) // an unknown method is declined
	// As in PostgreSQL, a parameter of its own overrides "options".
	r.assignments, _ = startup.SplitOptions(parameters["options"], guc.Owns)
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if guc.Owns(name) {
			r.assignments = append(r.assignments, startup.Parameter{Name: name, Value: parameters[name]})
		}
	}
	return r
}

func (r *request) choose(settings *guc.Settings) Terms {
	allowed := func(a compress.Algorithm) bool { return slices.Contains(settings.AllowedAlgorithms, a) }
	data := r.data && settings.AllowCompressedData && allowed(compress.Zstd)
	messages := slices.ContainsFunc(r.algorithms, allowed)
	setsMethod := slices.ContainsFunc(r.assignments, func(a startup.Parameter) bool {
		return strings.EqualFold(strings.ReplaceAll(a.Name, "-", "_"), settingMethod)
	})
	switch {
	case messages && (!data || setsMethod):
		return Terms{Format: CompressedMessages}
	case data:
		return Terms{Format: CompressedData}
	case !r.offered:
		return Terms{Reason: "the client did not offer compression"}
	case !r.data && r.algorithms == nil:
		return Terms{Reason: "the client offered no algorithm that is built in"}
	case r.data && allowed(compress.Zstd):
		return Terms{Reason: "protocol_compression is off"}
	}
	return Terms{Reason: "protocol_backend_compression_allowed_algorithms allows none that the client offered"}
}

// grantPreference returns the nearest method to the preferred one that the settings
// allow, if there is any. A preference is never an error.
func (r *request) grantPreference(format Format, settings *guc.Settings) (method compress.Method, ok bool) {
	method = r.preferred
	method.Level = min(method.Level, cmp.Or(settings.MaxLevel, guc.Default().MaxLevel))
	isAllowed := method.Algorithm != compress.None && slices.Contains(settings.AllowedAlgorithms, method.Algorithm)
	return method, isAllowed && receivable(Terms{Format: format}, r.algorithms)(method) == nil
}

// startingZstd returns the method that CompressedData starts with.
func startingZstd(configured compress.Method) compress.Method {
	if configured.Algorithm != compress.Zstd {
		configured.Level = 0
	}
	return compress.Method{Algorithm: compress.Zstd, Level: configured.Level}
}

// receivable returns the test of whether a client can take a method.
func receivable(terms Terms, offered []compress.Algorithm) func(compress.Method) error {
	return func(m compress.Method) error {
		switch {
		case terms.Format == NoFormat:
			return errors.New(terms.Reason)
		case terms.Format == CompressedData && (m.Algorithm != compress.Zstd || m.Long):
			return fmt.Errorf("%s needs the CompressedMessages format; CompressedData takes none, zstd or zstd:LEVEL", m)
		case terms.Format == CompressedMessages && !slices.Contains(offered, m.Algorithm):
			return fmt.Errorf("the client did not offer %s", m.Algorithm)
		}
		return nil
	}
}

func reply(msg *pgproto3.StartupMessage, accepted []string) *pgproto3.NegotiateProtocolVersion {
	var declined []string
	for _, name := range slices.Sorted(maps.Keys(msg.Parameters)) {
		if startup.IsProtocolOption(name) && !slices.Contains(accepted, name) {
			declined = append(declined, name)
		}
	}
	version := min(msg.ProtocolVersion, pgproto3.ProtocolVersion32)
	if declined == nil && version == msg.ProtocolVersion {
		return nil
	}
	// Despite its name, the field holds the major version too.
	return &pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: version, UnrecognizedOptions: declined}
}
