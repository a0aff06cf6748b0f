package proxy

import (
	"maps"
	"slices"
	"strings"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/value"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// takeSettings is Connect's policy for its clients. Their own leg is never compressed,
// so it takes their compression settings for the upstream's leg.
func (s *session) takeSettings(_ *pgwire.Conn, parameters map[string]string) (guc.Settings, error) {
	s.settings, parameters["options"] = startup.SplitOptions(parameters["options"], guc.Owns)
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if guc.Owns(name) {
			s.settings = append(s.settings, startup.Parameter{Name: name, Value: parameters[name]})
			delete(parameters, name)
		}
	}
	var asked guc.Settings
	method := ""
	for _, a := range s.settings {
		if err := asked.Set(a.Name, a.Value); err != nil {
			return guc.Settings{}, err
		}
		if strings.EqualFold(strings.ReplaceAll(value.Unquote(a.Name), "-", "_"), "protocol_backend_compression") {
			method = asked.Compression.String()
		}
	}
	// The method goes into the offer, because the setting governs only what the server sends.
	offer, err := s.offer.With(map[string]string{"compression": method})
	switch {
	case err != nil:
		return guc.Settings{}, errMethod(method, err.Error())
	case s.offer.Mode == negotiate.Off && offer.Mode != negotiate.Off:
		return guc.Settings{}, errMethod(method, "its compression is off")
	}
	s.offer = offer
	return guc.Settings{}, nil
}

func errMethod(method, why string) error {
	return &guc.Error{Code: sqlstate.FeatureNotSupported, Message: "pgpress cannot ask its upstream for " + method + ": " + why}
}

// withSettings returns the startup message for the upstream. With no offer the settings
// mean nothing, and a stock server would refuse them.
func (l *login) withSettings() *startup.Message {
	msg := *l.startup
	if l.offer.Mode != negotiate.Off {
		for _, a := range l.settings {
			msg.Parameters = append(slices.Clip(msg.Parameters), a)
		}
	}
	return &msg
}
