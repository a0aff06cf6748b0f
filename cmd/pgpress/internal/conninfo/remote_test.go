package conninfo

import (
	"slices"
	"testing"
)

func TestRemoteHostsAreToldOnlyHowToConnect(t *testing.T) {
	t.Setenv("PGSSLMODE", "verify-full")
	info, err := ParseRemote(`host='a.invalid,' port=6000, user=alice password=secret sslrootcert='/it\'s far'`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, h := range info.Hosts {
		resolved, err := h.Resolve(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, resolved[0].Remote.ConnString)
	}
	const tls = `sslmode='verify-full' sslrootcert='/it\'s far' `
	if want := []string{"host='a.invalid' port='6000' " + tls, tls}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRemoteHostsKeepPGREQUIRESSL(t *testing.T) {
	setUp(t, nil, "PGREQUIRESSL=1")
	for text, want := range map[string]string{
		"":                   "sslmode='require' ",
		"sslmode=disable":    "sslmode='disable' ",
		"sslrootcert=system": "sslmode='verify-full' sslrootcert='system' ",
	} {
		if info, err := ParseRemote(text); err != nil || info.Hosts[0].Remote.ConnString != want {
			t.Errorf("%q gives %v, %v; want %q", text, info, err, want)
		}
	}
}
