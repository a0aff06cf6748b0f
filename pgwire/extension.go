package pgwire

import (
	"github.com/pgpress/pgpress/negotiate"
)

// extend returns a policy of CompressedData as the extensions change it.
func extend(standard *policy, with negotiate.Extensions) *policy {
	if with == (negotiate.Extensions{}) {
		return standard
	}
	p := *standard
	p.oneMessage = false
	if with.ScopeAll {
		p.sendable, p.receivable = allButWrappers, allButWrappers
		p.boundary, p.copyIn = nil, false
	}
	return &p
}
