package pgwire

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/negotiate"
)

// extend returns a policy of CompressedData as the extensions change it.
func extend(standard *policy, with negotiate.Extensions) *policy {
	if with == (negotiate.Extensions{}) {
		return standard
	}
	p := *standard
	p.oneMessage = false
	if with.Columns {
		p.transform, p.window = columnTransform{}, 512<<10
	}
	if with.ScopeAll {
		p.sendable, p.receivable = allButWrappers, allButWrappers
		p.boundary, p.copyIn = nil, false
	}
	return &p
}

type columnTransform struct{}

func (columnTransform) over(codec *compress.Encoder) encoder { return columns.NewEncoder(codec) }

func (columnTransform) under(codec *compress.Decoder) decoder { return columns.NewDecoder(codec) }
