package pgwire_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/pgwire"
)

func TestAConnSendsShortRepliesAsTheStackDoes(t *testing.T) {
	for _, m := range allModes() {
		t.Run(m.name, func(t *testing.T) {
			property.Check(t, func(t *rapid.T) {
				var up, down bytes.Buffer
				stack := newSender(t, m)
				server := pgwire.Server(playback{Reader: &up, Writer: &down}, unbuffered())
				defer server.Close()
				defer stack.Close()
				send(t, pgwire.Client(playback{Writer: &up}, &pgwire.ClientConfig{Offer: m.offer}), hello)
				expect(t, server, hello)
				send(t, server, greeting)
				expect(t, &down, stack.greeting)
				replies := []string{"T9 D9 C9 Z", "C9 Z", "C9 Zt", "D200 C9 Zt", "D200 Z", "E9 Z", "A9", "D9", "G3", "Z"}
				for range 12 {
					if rapid.IntRange(0, 3).Draw(t, "set") == 0 {
						setOnBoth(t, drawSetting(t, m), stack, server.Settings())
					}
					stack.plain = nil
					stack.script(rapid.SampledFrom(replies).Draw(t, "reply"))
					send(t, server, stack.plain)
					sameBytes(t, down.Next(down.Len()), stack.take())
				}
			})
		})
	}
}

func setOnBoth(t *rapid.T, setting string, stack *sender, other *guc.Session) {
	stack.script(setting)
	(&sender{t: t, settings: other}).script(setting)
}
